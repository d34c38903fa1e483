"""`exportgate audit verify`, and the commands for the keys that it needs.

They read files and the database directly. They do not use the API.
"""

from pathlib import Path
from typing import Annotated, Any

import sqlalchemy as sa
import typer

from exportgate import keys
from exportgate.audit import time_stamps
from exportgate.audit.bundle import BadBundleError, is_bundle, prove_bundle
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

_EXIT_NOT_CHECKED = 2
_TIMEOUT_SECONDS = 86_400


def _file_option(about: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=about)


def verify(
    data_dir: DataDir = None,
    file: Annotated[
        Path | None, _file_option("A bundle or a shipped file, to verify in place of the database.")
    ] = None,
    database: Annotated[
        str | None,
        typer.Option(help="The state database's URL, or a file made with SQLite's .backup."),
    ] = None,
    public_key: Annotated[
        list[Path] | None, _file_option("A PEM file. Without it, the data folder's keys.")
    ] = None,
    checkpoints: Annotated[
        list[Path] | None, _file_option("Checkpoints kept elsewhere, to compare the log with.")
    ] = None,
    tsa_certificate: Annotated[
        Path | None, _file_option("The time stamp authority's root, as PEM.")
    ] = None,
    strict: Annotated[
        bool, typer.Option(help="Fail also if events follow the last checkpoint.")
    ] = False,
) -> None:
    """Check the audit log.

    Exits with 0 if it is intact. If not, it names the first bad event and exits with 1.
    """
    use_data_dir(data_dir)
    try:
        if file and is_bundle(file):
            if database or checkpoints or tsa_certificate:
                raise CommandError("A bundle is proved by --public-key alone. Leave the rest out.")
            raise typer.Exit(0 if _verify_bundle(file, public_key or []) else 1)
        if file:
            _require_shipped_file(file)
        verdict = _verify_log(
            file=file,
            database=database,
            key_files=public_key or [],
            checkpoint_files=checkpoints or [],
        )
        _print_verdict(verdict)
        if file and verdict.fault and verdict.events == 0:
            typer.echo("A part cut from a log cannot be proved. For a period, ask for a bundle.")
        time_stamp_ok = tsa_certificate is None or _check_time_stamp(verdict, tsa_certificate)
    except (ExportGateError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(_EXIT_NOT_CHECKED) from None
    if verdict.fault or not time_stamp_ok:
        raise typer.Exit(1)
    if strict and _unproved_events(verdict):
        raise typer.Exit(1)


def _require_shipped_file(file: Path) -> None:
    with file.open("rb") as opened:
        if opened.read(2) == b"PK":
            raise CommandError(f"{file} is a workbook or a zip. Only a bundle can be proved.")


def _verify_bundle(file: Path, key_files: list[Path]) -> bool:
    settings = Settings()
    master_keys = None if key_files else keys.find_keys(settings)
    try:
        bundle = prove_bundle(file, _find_public_keys(key_files, settings, master_keys))
    except BadBundleError as fault:
        typer.echo(f"NOT INTACT. This bundle is not as the service made it: {fault}.")
        return False
    header, manifest = bundle.header, bundle.manifest
    until = min(header.until or header.made_at, header.made_at)
    period = f"from {header.since or 'the start of the log'} until {until}"
    if header.since and header.since > until:
        typer.echo(f"NOTHING PROVED. It was made at {header.made_at}, before its period began.")
        return False
    if header.tenant:
        period += f", of the tenant {header.tenant!r}"
    if manifest.first_bad:
        typer.echo(
            f"NOT COMPLETE. The {manifest.events:,} events here are genuine. But event "
            f"{manifest.first_bad} of the log failed its check, so others may be missing {period}."
        )
        return False
    typer.echo(f"Intact and complete: all {manifest.events:,} events {period}.")
    typer.echo(f"The service signed this at {header.made_at}.")
    return True


def _verify_log(
    *, file: Path | None, database: str | None, key_files: list[Path], checkpoint_files: list[Path]
) -> Verdict:
    if file and database:
        raise CommandError(
            "Give --file or --database. To hold the database against a file, use --checkpoints."
        )
    for path in checkpoint_files:
        lines = lines_of(path, path.stat().st_size)
        if not any(is_checkpoint(line) for line in lines):
            raise CommandError(f"{path} holds no checkpoint.")
    settings = Settings()
    master_keys = None if key_files else keys.find_keys(settings)
    public_keys = _find_public_keys(key_files, settings, master_keys)
    if file is not None:
        return verify_file(file, checkpoint_files, public_keys)
    if database is None:
        database = _state_url(settings)
        checkpoint_files = checkpoint_files + _own_checkpoint_files(settings)
    return _verify_database(database, checkpoint_files, public_keys, master_keys)


def _state_url(settings: Settings) -> str:
    if settings.state_url:
        return settings.state_url.get_secret_value()
    return f"sqlite:///{settings.data_dir}/state.db"


def _own_checkpoint_files(settings: Settings) -> list[Path]:
    """Find the files in which the service keeps checkpoints. Warn about each missing one."""
    found = []
    for path in (settings.checkpoint_folder / CHECKPOINTS_FILE, settings.shipped_file):
        if path.is_file():
            found.append(path)
        else:
            typer.echo(f"{path} is missing, so the log is not held against it.", err=True)
    return found


def _find_public_keys(
    key_files: list[Path], settings: Settings, master_keys: keys.Keys | None
) -> PublicKeys:
    """Derive the keys from the master secrets, or read the given files or the published file."""
    published = settings.checkpoint_folder / PUBLIC_KEYS_FILE
    if not key_files and published.exists():
        key_files = [published]
    pem = b"".join(path.read_bytes() for path in key_files)
    if master_keys:
        pem = public_pem(master_keys.all)
    try:
        found = read_public_keys(pem)
    except ValueError:
        found = {}
    if not found:
        raise CommandError(
            "There is no Ed25519 public key. "
            "Give --public-key, as `exportgate audit key` prints it, or --data-dir."
        )
    return found


def _verify_database(
    database: str,
    checkpoint_files: list[Path],
    public_keys: PublicKeys,
    master_keys: keys.Keys | None,
) -> Verdict:
    source = Source(_database_url(database), statement_timeout=_TIMEOUT_SECONDS)
    try:
        with source.reading() as connection:
            return verify_database(connection, checkpoint_files, public_keys, master_keys)
    except ProblemError as error:
        cause = getattr(error.__cause__, "orig", error)
        raise CommandError(f"The log in {source} cannot be read: {cause}") from None
    finally:
        source.close()


def _database_url(url_or_path: str) -> str | sa.URL:
    if "://" in url_or_path:
        return url_or_path
    # SQLite creates no write-ahead log for an immutable file, so the folder may be read-only.
    # But it would also ignore a write-ahead log that is already there.
    has_wal = Path(f"{url_or_path}-wal").exists()
    immutable = "0" if has_wal else "1"
    return sa.URL.create("sqlite", database=url_or_path, query={"immutable": immutable})


def _unproved_events(verdict: Verdict) -> int:
    """Count the events after the last valid checkpoint."""
    if verdict.proved is None:
        return verdict.events
    return verdict.events - verdict.proved.seq


def _print_verdict(verdict: Verdict) -> None:
    typer.echo(_headline(verdict))
    proved = verdict.proved
    if proved:
        typer.echo(f"Proved up to event {proved.seq}, by the checkpoint of {proved.at}.")
    for seq in verdict.restores:
        typer.echo(
            f"Event {seq} records a restore from a backup. "
            "The files set aside then hold the log as it was before."
        )
    unproved = _unproved_events(verdict)
    if unproved and not verdict.fault:
        last = "event is" if unproved == 1 else f"{unproved:,} events are"
        typer.echo(f"The last {last} not proved: no checkpoint with this key reaches so far yet.")


def _headline(verdict: Verdict) -> str:
    fault = verdict.fault
    if fault:
        which = f"event {fault.first}"
        if fault.last > fault.first:
            which += f", or one after it up to {fault.last}"
        return f"NOT INTACT. The first bad event is {which}: {fault}."
    unproved = _unproved_events(verdict)
    if unproved:
        return f"Intact: {verdict.events - unproved:,} events, and {unproved:,} more that may be."
    return f"Intact: {verdict.events:,} events."


def _check_time_stamp(verdict: Verdict, certificate: Path) -> bool:
    """Print and return whether the newest time stamp comes from this authority."""
    checkpoint = verdict.stamped
    if checkpoint:
        stamped_at = time_stamps.stamped_at(checkpoint, certificate.read_bytes())
        if stamped_at:
            typer.echo(
                f"The authority confirms that events up to {checkpoint.seq} "
                f"existed at {stamped_at.isoformat()}."
            )
            return True
    typer.echo("NOT STAMPED. The newest time stamp is not that authority's, or there is none.")
    return False


def key(data_dir: DataDir = None) -> None:
    """Print the public keys that an auditor needs, the newest first."""
    use_data_dir(data_dir)
    master_keys = keys.find_keys(Settings())
    if master_keys is None:
        raise CommandError("There is no master secret here. Give the service's --data-dir.")
    typer.echo(public_pem(master_keys.all), nl=False)


def rotate_key(data_dir: DataDir = None) -> None:
    """Add a new master secret. The old ones stay, to check what was made with them."""
    use_data_dir(data_dir)
    new_key = keys.rotate(Settings())
    typer.echo(f"The new key is {new_key.id}. Back master.key up, and restart the service.")
