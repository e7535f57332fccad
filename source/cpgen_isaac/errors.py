"""The error that the command line shows as one message."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake in what the user gave us. The message names the cause."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """The message for a name that is not among `choices`."""
    choices = list(choices)
    return f"unknown {kind} {name!r}.{did_you_mean(name, choices)} Choose from: {', '.join(choices)}"


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence to append, or nothing if no choice is close."""
    return "".join(f" Did you mean {match}?" for match in get_close_matches(name, list(choices), n=1))


def spelt_as[T](name: T, choices: Collection[T]) -> T:
    """The choice that differs from `name` only in letter case, or else `name`."""
    if not isinstance(name, str) or name in choices:
        return name
    return next((choice for choice in choices if str(choice).lower() == name.lower()), name)
