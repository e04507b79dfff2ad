"""The `creepage` command.

Commands import what they need when they run, so that each starts quickly.
"""

import atexit
import gc
import sys

import typer

from cli import data, models, signals, site
from cli.backtest import command as backtest
from ml.errors import InputError

app = typer.Typer(
    help="Which insulator strings to wash, when, and on what evidence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (site, data, signals, models, backtest):
    app.add_typer(group.commands)


def main() -> None:
    # Collecting every library's objects on the way out took a quarter of a short command's time.
    atexit.register(gc.freeze)
    try:
        app(prog_name="creepage")
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
