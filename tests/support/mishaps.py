"""Work for a child process. Apart from the tests, which each new child would have to import."""

import errno
import os
import time


def crash(task, storage, progress):
    os._exit(1)


def hang(task, storage, progress):
    time.sleep(600)


def fill_the_disk(task, storage, progress):
    raise OSError(errno.ENOSPC, "No space left on device")


def echo(task, storage, progress):
    return task


def niceness(task, storage, progress):
    return os.nice(0)
