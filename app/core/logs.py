"""Log lines that say which request or job they belong to."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from pythonjsonlogger.json import JsonFormatter

from app.core.settings import Settings

_concern: ContextVar[Mapping[str, object]] = ContextVar("concern")


@contextmanager
def concerning(**ids: object) -> Iterator[None]:
    token = _concern.set(ids)
    try:
        yield
    finally:
        _concern.reset(token)


def _add_ids(record: logging.LogRecord) -> bool:
    vars(record).update(_concern.get({}))
    return True


class _TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        ids = (f" {name}={value}" for name, value in vars(record).items() if name.endswith("_id"))
        return super().formatMessage(record) + "".join(ids)


def configure(settings: Settings) -> None:
    """Only our own loggers follow the level: libraries log addresses, which can hold secrets."""
    fields = "%(asctime)s %(levelname)s %(name)s: %(message)s"
    handler = logging.StreamHandler()
    handler.addFilter(_add_ids)
    handler.setFormatter(
        (JsonFormatter if settings.log_format == "json" else _TextFormatter)(fields)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    for package in ("app", "workers"):
        logging.getLogger(package).setLevel(settings.log_level.upper())
