"""The shapes that a kind of job can take. Each must be harmless to repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, TypeVar

from sqlalchemy.orm import Session

from app.core.jobs import Job, Lane
from app.core.site import Site
from app.core.storage import Storage
from ml.reading.contents import Progress

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Trigger:
    """Starts a job whenever there is work for it and none is pending."""

    has_work: Callable[[Session], bool]
    """Asked at every sweep, so it has to be cheap."""
    lane: Lane


@dataclass(frozen=True)
class SubprocessJob(Generic[Task, Result]):
    """Work on files or numbers, done in a child process with no database."""

    load: Callable[[Session, Job], Task | None]
    """None when there is no longer anything to do."""
    compute: Callable[[Task, Storage, Progress], Result]
    """A module-level function. An `InputError` fails the job at once."""
    save: Callable[[Session, Job, Task, Result], None]
    give_up: Callable[[Session, Job, str], None] | None = None
    every: timedelta | None = None
    when: Trigger | None = None


@dataclass(frozen=True)
class DatabaseJob:
    """Short work on the database, done in one transaction."""

    run: Callable[[Session, Job], None]
    every: timedelta | None = None
    when: Trigger | None = None


@dataclass(frozen=True)
class LongJob(Generic[Result]):
    """Long work that uses the database as it goes, in short transactions of its own."""

    prepare: Callable[[Site, Job, Progress], Result]
    """It keeps its lease by reporting progress. An `InputError` fails the job at once."""
    save: Callable[[Session, Job, Result], None]
    """It may set the job's `error`, to fail it and yet keep a result."""
    every: None = None
    when: Trigger | None = None


Kinds = dict[str, SubprocessJob[Any, Any] | DatabaseJob | LongJob[Any]]
"""By the name in a job's row."""
