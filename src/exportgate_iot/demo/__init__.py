"""The demo: the platform on this machine, filled once with generated sample data."""

import json
import os
import secrets
from contextlib import closing
from pathlib import Path

import typer

from exportgate import SetupError
from exportgate.cli import listen, serve_on, url_of, use_data_dir
from exportgate_iot.demo.first_exports import make_first_exports
from exportgate_iot.demo.people import PERSONAS, set_password
from exportgate_iot.demo.seed import seed
from exportgate_iot.platform import Platform

DEFAULT_CARDS = 8_000


def run_demo(data_dir: Path, port: int, password: str | None, cards: int | None) -> None:
    with listen("127.0.0.1", port) as listener:
        _keep_to_itself(data_dir, url_of(listener))
        with closing(Platform()) as platform:
            password, seeded = _prepare(
                platform, data_dir / "demo.json", password, cards or DEFAULT_CARDS
            )
        typer.echo(
            f"The IoT platform, with {seeded:,} cards. All its data, names and files are generated samples."
        )
        if cards not in (None, seeded):
            typer.echo(
                f"{data_dir} was seeded before. For {cards:,} cards, give another --data-dir."
            )
        typer.echo("".join(f"\n  {persona.login:12} {persona.about}" for persona in PERSONAS))
        typer.echo(f"\nEveryone's password: {password}")
        typer.echo(
            f"Their mail, with codes and file passwords: {data_dir / 'inbox'}, and the console's Inbox\n"
        )
        serve_on(listener, "exportgate_iot.demo.app")


def _keep_to_itself(data_dir: Path, url: str) -> None:
    """Whatever a real deployment has left in the environment, the demo touches nothing outside its folder."""
    outside: tuple[str, ...] = (
        "JUNHONG_",
        "EXPORTGATE_STATE_",
        "EXPORTGATE_SMTP_",
        "EXPORTGATE_SMS_",
        "EXPORTGATE_ALERT_",
    )
    outside += ("EXPORTGATE_AUDIT_", "EXPORTGATE_CHECKPOINT_", "EXPORTGATE_TIME_STAMP_")
    outside += ("EXPORTGATE_BROKER_", "EXPORTGATE_STORAGE_")
    for name in [name for name in os.environ if name.upper().startswith(outside)]:
        del os.environ[name]
    os.environ["JUNHONG_FRONTEND_ADMIN_BASE_URL"] = url
    use_data_dir(data_dir)


def _prepare(platform: Platform, marker: Path, password: str | None, cards: int) -> tuple[str, int]:
    """The marker is written first, to claim the folder, and has `cards` once seeding has ended."""
    if not marker.exists():
        if (marker.parent / "iot.db").exists() or (marker.parent / "state.db").exists():
            raise SetupError(
                f"{marker.parent} holds a deployment that is not a demo. Give another --data-dir."
            )
        try:
            marker.parent.mkdir(0o700, parents=True, exist_ok=True)
            marker.touch(0o600)
        except OSError as error:
            raise SetupError(
                f"The data folder {marker.parent} cannot be used: {error.strerror}."
            ) from None
    kept = json.loads(marker.read_text() or "{}")
    platform.migrate()
    if new := "cards" not in kept:
        kept["cards"] = seed(platform, cards)
    kept["password"] = password or kept.get("password") or secrets.token_hex(5)
    set_password(platform.database, kept["password"])
    if new:
        make_first_exports(platform, kept["password"])
    (draft := marker.with_suffix(".draft")).touch(0o600)
    draft.write_text(json.dumps(kept))
    draft.replace(marker)
    return kept["password"], kept["cards"]
