"""Refusals that pages and the API each turn into their own kind of answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from ml.errors import InputError


class NotFoundError(InputError):
    pass


class ConflictError(InputError):
    """The request is well formed, but contradicts what is stored."""


class TooLargeError(InputError):
    pass


class FieldError(InputError):
    """A refusal that a form shows beside one field."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(field, message)
        self.field = field
        self.message = message

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"


@dataclass(frozen=True)
class RowProblem:
    row: int
    field: str
    message: str

    def __str__(self) -> str:
        return f"Row {self.row}, {self.field}: {self.message}"


class RowsError(InputError):
    """Everything wrong with a table, so that it can be put right in one go."""

    def __init__(self, problems: Sequence[RowProblem]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        others = len(self.problems) - 1
        return f"{self.problems[0]}" + (f" ({others} more to put right.)" if others else "")
