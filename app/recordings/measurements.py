"""Measurements in storage."""

import hashlib

from app.core.storage import Storage, get_bytes, put_bytes
from ml.measurements import store as measurement_store
from ml.measurements.series import Measurement


def store(storage: Storage, measurement: Measurement) -> str:
    """The key is the checksum, so a job that runs twice stores one file."""
    data = measurement_store.to_bytes(measurement)
    sha256 = hashlib.sha256(data).hexdigest()
    key = f"measurements/{sha256[:2]}/{sha256}"
    put_bytes(storage, key, data)
    return key


def load(storage: Storage, key: str) -> Measurement:
    return measurement_store.from_bytes(get_bytes(storage, key))
