"""Timing a whole Python process, from its start to its exit."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
# A forked child starts out as large as its parent, so a small process stands between.
MEASURED_RUN = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def python(*arguments: object, repeats: int = 1, stdin: bytes = b"") -> Cost:
    """The fastest of `repeats` runs."""
    command = [sys.executable, "-c", MEASURED_RUN, sys.executable, *map(str, arguments)]
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # An installed program is compiled.
    outputs = (
        subprocess.check_output(command, input=stdin, cwd=ROOT, env=env) for _ in range(repeats)
    )
    return min(Cost(*map(float, output.split())) for output in outputs)


def creepage(*arguments: object, repeats: int = 1) -> Cost:
    return python("-m", "cli", *arguments, repeats=repeats)
