"""How long work says what it is doing."""

from collections.abc import Callable

Report = Callable[[str], None]


def ignore(_: str) -> None:
    """The `Report` for when nobody is watching."""
