"""No Docker engine is needed: the compose client reads the files, and the training image's commands run in a venv."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

ROOT = Path(__file__).parents[2]


def compose(*files, **variables):
    client = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(client[0]) or subprocess.run([*client, "version"], capture_output=True).returncode:
        pytest.skip("Docker Compose is not installed")
    named = [f"--file={ROOT / 'docker' / file}" for file in files]
    output = subprocess.check_output([*client, *named, "config", "--format=json"], env=os.environ | variables)
    return json.loads(output)["services"]


def test_compose_gives_each_service_the_gpus_and_the_data(tmp_path):
    services = compose("compose.yaml", CPGEN_DATA=str(tmp_path), CPGEN_BASE_IMAGE="mine:1")
    assert services.keys() == {"generate", "train", "evaluate"}
    for name, service in services.items():
        assert service["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
        assert (service["volumes"][0]["source"], service["volumes"][0]["target"]) == (str(tmp_path), "/data")
        dockerfile = Path(service["build"]["context"], service["build"]["dockerfile"]).read_text()
        assert service["entrypoint"] == [*json.loads(re.search("ENTRYPOINT (.*)", dockerfile)[1]), name]
    assert services["generate"]["build"]["args"]["BASE_IMAGE"] == "mine:1"
    assert not any("deploy" in service for service in compose("compose.yaml", "compose.cpu.yaml").values())


@pytest.mark.slow
def test_the_training_images_own_commands_install_and_train(stack_dataset, tmp_path):
    dockerfile, image, data = (ROOT / "docker/train.Dockerfile").read_text(), tmp_path / "image", tmp_path / "data"
    for pattern in re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        for path in ROOT.glob(pattern):
            (copy := image / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "UV_PYTHON"))}
    variables |= {"PATH": f"{tmp_path}/venv/bin:{os.defpath}", "CPGEN_CACHE": f"{tmp_path}/cache"}
    try:
        install = re.search("docker/install.sh .*", dockerfile)[0]
        subprocess.run(install, shell=True, cwd=image, env=variables, check=True)
        assert not [*tmp_path.glob("venv/lib/*/site-packages/isaaclab*"), *tmp_path.glob("venv/lib/*/*/ovphysx*")]
        data.mkdir()
        shutil.copy(stack_dataset, data)
        entry = json.loads(re.search("ENTRYPOINT (.*)", dockerfile)[1].replace("/opt/cpgen", str(image)))
        job = "train", "--dataset", stack_dataset.name, "--output_dir", "run", "--steps", "2", "--no_compile"
        subprocess.run([*entry, *job], cwd=data, env=variables, check=True)
    finally:
        shutil.rmtree(tmp_path / "venv")  # Several GB, and pytest keeps its last folders.
    assert json.loads((data / "run/policy.json").read_text())["steps"] == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_output_belongs_to_the_owner_of_the_data():
    with TemporaryDirectory() as data:  # Another user cannot enter pytest's folders.
        os.chown(data, 4321, 8765)
        variables = {"PATH": os.defpath, "PYTHON": "touch", "CPGEN_CACHE": data}  # `touch -m cpgen_isaac`
        subprocess.run([ROOT / "docker/entrypoint.sh"], cwd=data, env=variables, check=True)
        made = Path(data, "cpgen_isaac").stat()
    assert (made.st_uid, made.st_gid) == (4321, 8765)


def test_nvidias_image_is_entered_through_isaac_labs_wrapper(tmp_path):
    (tmp_path / "_isaac_sim").mkdir()
    (tmp_path / "isaaclab.sh").write_text('#!/bin/sh\necho wrapper "$@"\n')
    (tmp_path / "isaaclab.sh").chmod(0o755)
    variables = {"PATH": os.defpath, "ISAACLAB_PATH": str(tmp_path), "CPGEN_CACHE": str(tmp_path), "PYTHON": ""}

    def enter(**more):
        entry = [ROOT / "docker/entrypoint.sh", "tasks"]
        return subprocess.check_output(entry, cwd=tmp_path, env=variables | more, text=True)

    assert enter() == "wrapper -p -m cpgen_isaac tasks\n"
    assert enter(PYTHON="echo mine") == "mine -m cpgen_isaac tasks\n"
