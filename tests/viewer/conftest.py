import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import imageio.v3 as imageio
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = (
    "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync "
    "--use-angle=swiftshader --enable-unsafe-swiftshader"
)
FEW_FRAMES = """requestAnimationFrame = draw => setTimeout(() => draw(performance.now()), 400);
cancelAnimationFrame = id => clearTimeout(id);"""
PATIENCE = 60_000  # ms

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS.split())
        yield browser
        browser.close()


@pytest.fixture
def tab(browser):
    """Opens a page, which may raise no error and fetch nothing from anywhere else."""

    @contextmanager
    def open_tab(url):
        page, faults = browser.new_page(viewport={"width": 860, "height": 800}), []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", faults.append)
        page.on("request", lambda each: each.url.startswith((url, "data:", "blob:")) or faults.append(each.url))
        try:
            if url.startswith("http"):  # WebGL in software is slow, and viser lays a notice about it over the page.
                page.add_init_script(FEW_FRAMES)
                page.goto(f"{url}/?fixedDpr=0.3")
                page.add_style_tag(content=".mantine-Notifications-root { display: none }")
            else:
                page.goto(url)
            yield page
        finally:
            page.close()
        assert not faults

    return open_tab


class Served:
    """A command that serves a page."""

    def __init__(self, arguments, folder):
        command = [sys.executable, "-m", "cpgen_isaac", *map(str, arguments), "--port", "0"]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        found = re.search(r"http://\S+", self.process.stdout.readline())
        assert found, self.process.communicate()[1]
        self.url = found[0]

    def finish(self):
        """Its exit status, and all that it printed."""
        printed = "".join(self.process.communicate(timeout=60))
        assert "Traceback" not in printed, printed
        return self.process.returncode, printed

    def interrupt(self):
        self.process.send_signal(signal.SIGTERM)  # It is handled as Ctrl-C is, which a background job would ignore.
        return self.finish()


@pytest.fixture
def served(tmp_path):
    started = []

    def start(*arguments):
        started.append(Served(arguments, tmp_path))
        return started[-1]

    yield start
    for each in started:
        if each.process.returncode is None:
            each.process.kill()
            print(*each.process.communicate())


@pytest.fixture
def drag_up_arrow():
    """Drags a handle's blue arrow with the mouse, by some pixels down the screen."""

    def drag(page, pixels):
        for _ in range(20):
            scene = imageio.imread(page.screenshot(clip={"x": 0, "y": 0, "width": 460, "height": 800}))[..., :3]
            rows, columns = np.nonzero(np.abs(scene - np.array([52, 142, 228])).max(-1) < 14)
            if len(rows) > 5:
                break
        x, y = float(np.median(columns[rows < rows.min() + 12])), float(rows.min() + 8)
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x, y + pixels, steps=3)
        page.mouse.up()

    return drag


@pytest.fixture(scope="session")
def hostile():
    return "<img src=x onerror=alert(1)> **{1+1}** & co"


@pytest.fixture(scope="session")
def small_dataset(tmp_path_factory, hostile, device):
    """Three lifts, then attempt 3, which closes on nothing, and attempt 4, which is too wide to have a plan."""
    from dataclasses import replace

    from cpgen_isaac.dataset.writer import write_shard
    from cpgen_isaac.generate.failures import Cause
    from cpgen_isaac.generate.settings import Settings
    from cpgen_isaac.generate.wave import run_attempts

    settings, path = Settings("LiftG", obs="state"), tmp_path_factory.mktemp("viewer") / "a <b>lift.hdf5"
    attempts, run = run_attempts(settings, range(5), 8, device), settings.run(device)
    missed = {"actions": attempts[3].arrays["actions"] + np.float32([0.08, 0, 0, 0, 0, 0, 0, 0])}
    attempts[3] = replace(attempts[3], failure=Cause.GRASP_MISSED.at(0, hostile, 0), succeeded=False, arrays=missed)
    attempts[4] = replace(attempts[4], failure=Cause.TOO_WIDE.at(0, "cube does not fit", 0), succeeded=False, arrays={})
    with path.open("w+b") as stream:
        write_shard(stream, replace(run, settings=run.settings | {"skills": [[hostile]]}), attempts)
    return path
