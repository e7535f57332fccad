"""The error that the command line shows as one message."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake in what the user gave us. The message names the cause."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """The message for a name that is not among `choices`."""
    choices = list(choices)
    hint = "".join(f" Did you mean {match}?" for match in get_close_matches(name, choices, n=1))
    return f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}"
