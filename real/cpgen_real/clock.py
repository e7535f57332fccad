"""Time, as the control loop and the watchdog see it: the wall's on a robot, the simulation's in a rehearsal."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Seconds, from any origin."""

    def sleep(self, seconds: float) -> None: ...

    def every(self, period: float, tick: Callable[[], None]) -> AbstractContextManager[None]:
        """A block during which `tick` is called once a period, whatever the caller is doing."""

    def beside[T](self, job: Callable[[], T]) -> Future[T]:
        """Start `job`, and return at once."""


class WallClock:
    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "inference")

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))

    @contextmanager
    def every(self, period: float, tick: Callable[[], None]) -> Iterator[None]:
        over = threading.Event()

        def repeat() -> None:
            for _ in paced(self, period):
                if over.is_set():
                    return
                tick()

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def beside[T](self, job: Callable[[], T]) -> Future[T]:
        return self._worker.submit(job)


def paced(clock: Clock, period: float) -> Iterator[float]:
    """The time, once a period, for ever. A turn that overruns delays the rest, so that none are hurried."""
    due = clock.now()
    while True:
        yield due
        due = max(due + period, clock.now())
        clock.sleep(due - clock.now())


def wait_for(clock: Clock, condition: Callable[[], bool], timeout: float) -> bool:
    """Whether `condition` came true in time."""
    deadline = clock.now() + timeout
    while not (met := condition()) and clock.now() < deadline:
        clock.sleep(0.01)
    return met
