"""Opens the site that the environment describes."""

import logging

from pydantic import ValidationError

from app import tables  # noqa: F401  (Foreign keys name tables in other domains.)
from app.core.schema import migrate
from app.core.settings import Settings
from app.core.site import Site
from ml.errors import InputError


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"CREEPAGE_{str(problem['loc'][0]).upper()}: {problem['msg']}.") from None


def open_site(settings: Settings | None = None) -> Site:
    """Ready to use: its folder exists and its database is up to date."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    settings = settings or read_settings()
    try:
        site = Site(settings)
    except OSError as error:
        raise InputError(
            f"Cannot use {settings.data_dir}: {error.strerror}. Set CREEPAGE_DATA_DIR to a folder "
            "that this user may write to."
        ) from None
    migrate(site.database)
    return site
