"""Errors that are shown to users as a message, without a traceback."""

from collections.abc import Iterable
from typing import TypedDict


class InputError(ValueError):
    """The user's data, config or method is invalid. The message says how to fix it."""


class MethodFailure(TypedDict):
    """The stored record of the error that left a method without results."""

    where: str
    """The failing split, such as "repeat 2, fold 3". Empty if unknown."""
    why: str
    log: str


def make_unknown_name_error(
    kind: str, name: object, valid_names: Iterable[object], context: str = ""
) -> InputError:
    """Build the error for a `name` not in `valid_names`, suggesting the closest match."""
    from difflib import get_close_matches

    names_by_casefold = {str(choice).casefold(): str(choice) for choice in valid_names}
    closest_matches = get_close_matches(str(name).casefold(), names_by_casefold, n=1, cutoff=0)
    hint = f" Did you mean '{names_by_casefold[closest_matches[0]]}'?" if closest_matches else ""
    if 1 < len(names_by_casefold) <= 30:
        hint += f" Valid: {', '.join(names_by_casefold.values())}."
    return InputError(f"{context}{': ' if context else ''}unknown {kind} '{name}'.{hint}")
