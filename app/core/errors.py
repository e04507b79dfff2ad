"""Refusals that pages and the API each turn into their own kind of answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ml.errors import InputError


class NotFoundError(InputError):
    pass


class ConflictError(InputError):
    """The request is well formed, but contradicts what is stored."""


class TooLargeError(InputError):
    pass


class FieldError(InputError):
    """A refusal that a form shows beside its field, or beside several."""

    def __init__(self, field: str, message: str, others: Mapping[str, str] | None = None) -> None:
        super().__init__(field, message, others)
        self.messages = {field: message, **(others or {})}

    @classmethod
    def of(cls, messages: Mapping[str, str]) -> Self:
        return cls(*next(iter(messages.items())), messages)

    def __str__(self) -> str:
        return " ".join(f"{field}: {message}" for field, message in self.messages.items())


@dataclass(frozen=True)
class RowProblem:
    row: int | None
    """None for the whole file."""
    field: str
    message: str
    noun: str = "Row"
    """What `row` counts."""

    def __str__(self) -> str:
        place = f"{self.noun} {self.row}, " if self.row else ""
        return f"{place}{self.field}: {self.message}"


class RowsError(InputError):
    """Everything wrong with a table, so that it can be put right in one go."""

    def __init__(self, problems: Sequence[RowProblem], unlisted: int = 0) -> None:
        super().__init__(problems, unlisted)
        self.problems, self.unlisted = problems, unlisted

    def __str__(self) -> str:
        others = len(self.problems) + self.unlisted - 1
        return f"{self.problems[0]}" + (f" ({others:,} more to put right.)" if others else "")
