"""Commands that run and look after a site."""

import typer

commands = typer.Typer()
