"""Refusals whose text is written for the user."""

from typing import Any


class InputError(Exception):
    """Input that cannot be used. The message gives the cause and the remedy.

    Messages about a file leave its name out: callers know what the user calls it, and add that.
    """

    table: dict[str, Any] | None = None
    """For a refused import: how its columns and rows were read."""


class OptionError(InputError):
    """A reading option that cannot be used. Each caller has its own way to point at it."""

    def __init__(self, option: str, message: str) -> None:
        super().__init__(option, message)
        self.option = option
        self.message = message

    def __str__(self) -> str:
        return f"{self.option}: {self.message}"


class MissingOptionsError(InputError):
    """A readable file that leaves something open. `options` names the reading options needed."""

    def __init__(self, message: str, options: tuple[str, ...]) -> None:
        super().__init__(message, options)
        self.message = message
        self.options = options

    def __str__(self) -> str:
        return self.message
