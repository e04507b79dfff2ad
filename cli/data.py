"""Commands that copy and check a site's data."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from cli.options import Json, naming, print_json

if TYPE_CHECKING:
    from app.core.site import Site
    from app.operations.backups import Summary

commands = typer.Typer()

SHOWN = 20


def _existing_site() -> "Site":
    """Never a new one: backing up a mistyped folder must not look like success."""
    import sqlalchemy as sa

    from app.core.migrating import altering
    from cli import wiring
    from ml.errors import InputError

    site = wiring.connect()
    with altering(site.database) as connection:
        if not sa.inspect(connection).has_table("users"):
            raise InputError("No site is here. Check CREEPAGE_DATA_DIR and CREEPAGE_DATABASE_URL.")
    return site


def _list(title: str, items: Sequence[str]) -> None:
    if items:
        print(f"{title} ({len(items):,}):", *items[:SHOWN], sep="\n  ")


def _report(verb: str, summary: "Summary", as_json: bool) -> None:
    if as_json:
        print_json(asdict(summary))
    else:
        print(f"{verb} {summary.rows:,} rows and {summary.files:,} files.")
        _list("Named by the database, but missing from storage", summary.missing)
    raise typer.Exit(1 if summary.missing else 0)


@commands.command()
def backup(file: Path, as_json: Json = False) -> None:
    """Write the whole site to one file. It can keep serving meanwhile."""
    from app.operations.backups import back_up

    site = _existing_site()
    with naming(file):
        summary = back_up(site, file)
    _report("Backed up", summary, as_json)


@commands.command()
def restore(file: Path, as_json: Json = False) -> None:
    """Load a backup into an unused site, on either database."""
    from app.operations import backups
    from cli import wiring

    site = wiring.connect()
    with naming(file):
        summary = backups.restore(site, file)
    _report("Restored", summary, as_json)


@commands.command()
def verify(as_json: Json = False) -> None:
    """Check every stored file's checksum, and look for missing files and orphans."""
    from app.core.migrating import migrate
    from app.operations import verification

    migrate((site := _existing_site()).database)
    findings = verification.verify(site)
    if as_json:
        print_json({"ok": findings.ok, **asdict(findings)})
    else:
        verdict = "Nothing is missing or damaged." if findings.ok else "Restore what is listed."
        print(f"Checked {findings.files:,} files, {findings.size_bytes / 1e6:,.1f} MB. {verdict}")
        _list("Missing", findings.missing)
        _list("Damaged", findings.damaged)
        _list("Faults in the database", findings.database)
        _list("Orphans, which no row names and which may be deleted", findings.orphans)
    raise typer.Exit(0 if findings.ok else 1)
