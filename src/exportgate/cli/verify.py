"""`exportgate audit verify`, and the keys that it needs. These read files and the database, not the API."""

from pathlib import Path
from typing import Annotated, Any

import sqlalchemy as sa
import typer

from exportgate import keys
from exportgate.audit import time_stamps
from exportgate.audit.checkpoints import CHECKPOINTS_FILE, PUBLIC_KEYS_FILE
from exportgate.audit.evidence import verify_database, verify_file
from exportgate.audit.journal import lines_of
from exportgate.audit.records import PublicKeys, is_checkpoint, public_pem, read_public_keys
from exportgate.audit.verify import Verdict
from exportgate.cli.client import CommandError
from exportgate.cli.loading import DataDir, use_data_dir
from exportgate.errors import ExportGateError, ProblemError
from exportgate.scenes.sources import Source
from exportgate.settings import Settings

_NOT_CHECKED = 2
_TIMEOUT_SECONDS = 86_400


def _file(about: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=about)


def verify(
    data_dir: DataDir = None,
    file: Annotated[
        Path | None, _file("A shipped JSON Lines file, to verify in place of the database.")
    ] = None,
    database: Annotated[
        str | None,
        typer.Option(help="The state database's URL, or a file made with SQLite's .backup."),
    ] = None,
    public_key: Annotated[
        list[Path] | None, _file("A PEM file. Without it, the data folder's keys.")
    ] = None,
    checkpoints: Annotated[
        list[Path] | None, _file("Checkpoints kept elsewhere, to hold the log against.")
    ] = None,
    tsa_certificate: Annotated[
        Path | None, _file("The time stamp authority's root, as PEM.")
    ] = None,
    strict: Annotated[
        bool, typer.Option(help="Fail also if events follow the last checkpoint.")
    ] = False,
) -> None:
    """Check the audit log. Exits with 0 if it is intact, and with 1 if not, naming the first bad event."""
    use_data_dir(data_dir)
    try:
        passed = _tell(
            _examine(file, database, public_key or [], checkpoints or []), strict, tsa_certificate
        )
    except (ExportGateError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(_NOT_CHECKED) from None
    raise typer.Exit(0 if passed else 1)


def _examine(
    file: Path | None, database: str | None, key_files: list[Path], outside: list[Path]
) -> Verdict:
    if file and database:
        raise CommandError(
            "Give --file or --database. To hold the database against a file, use --checkpoints."
        )
    for path in outside:
        if not any(map(is_checkpoint, lines_of(path, path.stat().st_size))):
            raise CommandError(f"{path} holds no checkpoint.")
    settings = Settings()
    secret = None if key_files else keys.find_keys(settings)
    public = _public_keys(key_files, settings, secret)
    if file is not None:
        return verify_file(file, outside, public)
    if database is None:
        database = (
            settings.state_url.get_secret_value()
            if settings.state_url
            else f"sqlite:///{settings.data_dir}/state.db"
        )
        kept = [settings.checkpoint_folder / CHECKPOINTS_FILE, settings.shipped_file]
        outside = [*outside, *(path for path in kept if path.is_file())]
        for path in (path for path in kept if not path.is_file()):
            typer.echo(f"{path} is missing, so the log is not held against it.", err=True)
    return _verify_database(database, outside, public, secret)


def _public_keys(paths: list[Path], settings: Settings, secret: keys.Keys | None) -> PublicKeys:
    published = settings.checkpoint_folder / PUBLIC_KEYS_FILE
    pem = b"".join(
        path.read_bytes() for path in paths or ([published] if published.exists() else [])
    )
    try:
        found = read_public_keys(public_pem(secret.all) if secret else pem)
    except ValueError:
        found = {}
    if not found:
        raise CommandError(
            "There is no Ed25519 public key. Give --public-key, as `exportgate audit key` prints it, or --data-dir."
        )
    return found


def _verify_database(
    place: str, outside: list[Path], public: PublicKeys, secret: keys.Keys | None
) -> Verdict:
    # A copy with no write-ahead log beside it is read without making one, so it can lie in a read-only folder.
    copy = sa.URL.create(
        "sqlite", database=place, query={"immutable": "0" if Path(f"{place}-wal").exists() else "1"}
    )
    source = Source(place if "://" in place else copy, statement_timeout=_TIMEOUT_SECONDS)
    try:
        with source.reading() as connection:
            return verify_database(connection, outside, public, secret)
    except ProblemError as error:
        raise CommandError(
            f"The log in {source} cannot be read: {getattr(error.__cause__, 'orig', error)}"
        ) from None
    finally:
        source.close()


def _tell(verdict: Verdict, strict: bool, tsa_certificate: Path | None) -> bool:
    proved, fault = verdict.proved, verdict.fault
    unproved = verdict.events - (proved.seq if proved else 0)
    if fault:
        which = f"event {fault.first}" + (
            f", or one after it up to {fault.last}" if fault.last > fault.first else ""
        )
        typer.echo(f"NOT INTACT. The first bad event is {which}: {fault}.")
    else:
        typer.echo(
            f"Intact: {verdict.events - unproved:,} events"
            + (f", and {unproved:,} more that may be." if unproved else ".")
        )
    if proved:
        typer.echo(f"Proved up to event {proved.seq}, by the checkpoint of {proved.at}.")
    for seq in verdict.restores:
        typer.echo(
            f"Event {seq} records a restore from a backup. The files set aside then hold the log as it was before."
        )
    if unproved and not fault:
        typer.echo(
            f"The last {unproved:,} events are not proved: no checkpoint with this key covers them yet."
        )
    if tsa_certificate:
        seen = verdict.stamped and time_stamps.stamped_at(
            verdict.stamped, tsa_certificate.read_bytes()
        )
        if not (seen and verdict.stamped):
            typer.echo(
                "NOT STAMPED. The newest time stamp is not that authority's, or there is none."
            )
            return False
        typer.echo(
            f"The authority confirms that events up to {verdict.stamped.seq} existed at {seen.isoformat()}."
        )
    return not fault and not (strict and unproved)


def key(data_dir: DataDir = None) -> None:
    """Print the public keys that an auditor needs, the newest first."""
    use_data_dir(data_dir)
    if (found := keys.find_keys(Settings())) is None:
        raise CommandError("There is no master secret here. Give the service's --data-dir.")
    typer.echo(public_pem(found.all), nl=False)


def rotate_key(data_dir: DataDir = None) -> None:
    """Put a new master secret before the old ones, which stay to check what they made."""
    use_data_dir(data_dir)
    typer.echo(
        f"The new key is {keys.rotate(Settings()).id}. Back master.key up, and restart the service."
    )
