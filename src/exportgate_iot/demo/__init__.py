"""The demo: the platform on this machine, filled once with generated sample data."""

import json
import os
import secrets
from contextlib import closing
from pathlib import Path

import typer

from exportgate import SetupError
from exportgate.cli import listen, serve_on, url_of, use_data_dir
from exportgate_iot.demo.history import make_history
from exportgate_iot.demo.people import PERSONAS, complete_security_role, set_password
from exportgate_iot.demo.seed import fill
from exportgate_iot.platform import Platform

DEFAULT_CARDS = 8_000

# Settings that could point the demo at a real database, server or bucket.
_EXTERNAL_SETTING_PREFIXES = (
    "JUNHONG_",
    "EXPORTGATE_STATE_",
    "EXPORTGATE_SMTP_",
    "EXPORTGATE_SMS_",
    "EXPORTGATE_ALERT_",
    "EXPORTGATE_AUDIT_",
    "EXPORTGATE_CHECKPOINT_",
    "EXPORTGATE_TIME_STAMP_",
    "EXPORTGATE_BROKER_",
    "EXPORTGATE_STORAGE_",
)


def run_demo(data_dir: Path, port: int, password: str | None, cards: int | None) -> None:
    with listen("127.0.0.1", port) as listener:
        _isolate_environment(data_dir, url_of(listener))
        marker = data_dir / "demo.json"
        with closing(Platform()) as platform:
            password, seeded = _prepare(platform, marker, password, cards or DEFAULT_CARDS)
        _print_welcome(data_dir, password, seeded=seeded, requested=cards)
        serve_on(listener, "exportgate_iot.demo.app")


def _print_welcome(data_dir: Path, password: str, seeded: int, requested: int | None) -> None:
    typer.echo(
        f"The IoT platform, with {seeded:,} cards. "
        "All its data, names and files are generated samples."
    )
    if requested not in (None, seeded):
        typer.echo(
            f"{data_dir} was seeded before. For {requested:,} cards, give another --data-dir."
        )
    typer.echo("".join(f"\n  {persona.login:12} {persona.about}" for persona in PERSONAS))
    typer.echo(f"\nEveryone's password: {password}")
    inbox = data_dir / "inbox"
    typer.echo(f"Their mail, with codes and file passwords: {inbox}, and the console's Inbox\n")


def _isolate_environment(data_dir: Path, url: str) -> None:
    """Drop a real deployment's settings, so that the demo touches nothing outside its folder."""
    for name in list(os.environ):
        if name.upper().startswith(_EXTERNAL_SETTING_PREFIXES):
            del os.environ[name]
    os.environ["JUNHONG_FRONTEND_ADMIN_BASE_URL"] = url
    use_data_dir(data_dir)


def _prepare(platform: Platform, marker: Path, password: str | None, cards: int) -> tuple[str, int]:
    """Seed the demo if needed. Return the password and the number of cards.

    The marker file is created first, to claim the folder. It has `cards` only after seeding ends.
    """
    if not marker.exists():
        _claim_folder(marker)
    saved = json.loads(marker.read_text() or "{}")
    platform.migrate()
    is_new = "cards" not in saved
    if is_new:
        saved["cards"] = fill(platform, cards)
    saved["password"] = password or saved.get("password") or secrets.token_hex(5)
    set_password(platform.database, saved["password"])
    complete_security_role(platform.database)
    if is_new:
        make_history(saved["password"])
    # Write and rename, so that an interruption never leaves half a marker.
    draft = marker.with_suffix(".draft")
    draft.touch(0o600)
    draft.write_text(json.dumps(saved))
    draft.replace(marker)
    return saved["password"], saved["cards"]


def _claim_folder(marker: Path) -> None:
    folder = marker.parent
    if (folder / "iot.db").exists() or (folder / "state.db").exists():
        raise SetupError(
            f"{folder} holds a deployment that is not a demo. Give another --data-dir."
        )
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        marker.touch(0o600)
    except OSError as error:
        raise SetupError(f"The data folder {folder} cannot be used: {error.strerror}.") from None
