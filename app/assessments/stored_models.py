"""Trained models in storage, and grading with them. No database here."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from app.core.storage import MissingFileError, Storage, get_bytes, put_bytes
from ml.errors import InputError
from ml.grading import grader
from ml.grading.assessment import Capture, GradingResult, Status
from ml.measurements.series import Measurement
from ml.models import store
from ml.models.model import Model

MODELS_KEPT_WARM = 8


class DamagedModelError(InputError):
    pass


@dataclass(frozen=True)
class StoredModel:
    """What a process with no database needs to grade with a calibration."""

    calibration_id: int
    name: str
    storage_key: str
    holds: bool
    lapse: str | None


def save(storage: Storage, model: Model) -> str:
    """The folder is named by a checksum, so a job that runs twice stores one copy."""
    files = store.to_files(model)
    folder = f"models/{hashlib.sha256(files[store.DESCRIPTION]).hexdigest()}"
    for filename, data in files.items():
        put_bytes(storage, f"{folder}/{filename}", data)
    return folder


def _read(storage: Storage, stored: StoredModel) -> tuple[Model, Mapping[str, bytes]]:
    files = {}
    try:
        for filename in store.FILE_NAMES:
            files[filename] = get_bytes(storage, f"{stored.storage_key}/{filename}")
        return store.from_files(files), files
    except MissingFileError:
        cause = f"Its {filename} is missing from storage. Restore it from a backup, or train again."
    except InputError as error:
        cause = str(error)
    raise DamagedModelError(f"The model {stored.name} cannot be used. {cause}")


@lru_cache(maxsize=MODELS_KEPT_WARM)
def _load(storage: Storage, stored: StoredModel) -> Model:
    return _read(storage, stored)[0]


def as_zip(storage: Storage, stored: StoredModel) -> bytes:
    """One folder, which `creepage grade --model` takes. The files are read afresh and checked."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for filename, data in _read(storage, stored)[1].items():
            archive.writestr(f"{stored.name}/{filename}", data)
    return file.getvalue()


def assess(
    storage: Storage, rows: Measurement, capture: Capture, stored: StoredModel | None
) -> GradingResult:
    """With no stored model, by the starter."""
    if stored is None:
        return grader.assess(rows, capture)
    model = _load(storage, stored)
    verdict = grader.assess(rows, capture, model)
    if stored.lapse is None or verdict.grade is None:
        return verdict
    if verdict.upper_bound_only:
        # Quiet means something only on a calibrated setup.
        card = replace(model.card, calibrated=False, lacks=(stored.lapse,))
        return grader.assess(rows, capture, replace(model, card=card))
    message = f"{verdict.message} The setup is back to provisional. {stored.lapse}"
    return replace(verdict, status=Status.PROVISIONAL, message=message)
