"""Commands that read files."""

import typer

commands = typer.Typer()
