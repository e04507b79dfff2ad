"""Commands that grade, train and evaluate."""

import typer

commands = typer.Typer()
