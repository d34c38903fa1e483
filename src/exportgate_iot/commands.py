"""The commands `exportgate demo` and `exportgate iot …`.

Every `exportgate` command loads this module, so the platform is imported only inside functions.
"""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from exportgate.cli import DataDir, Port, use_data_dir

if TYPE_CHECKING:
    from exportgate_iot.platform import Platform

iot = typer.Typer(help="Look after the IoT platform.", no_args_is_help=True)

_DEMO_DIR = Path("exportgate-demo")


def demo(
    data_dir: Annotated[Path, typer.Option(help="The folder for the demo's data.")] = _DEMO_DIR,
    port: Port = 8000,
    password: Annotated[
        str | None, typer.Option(help="Everyone's password. Random unless given.")
    ] = None,
    cards: Annotated[
        int | None, typer.Option(min=16, max=20_000_000, help="Cards to generate, once. [8,000]")
    ] = None,
) -> None:
    """Serve the IoT platform on this machine, with generated sample data."""
    from exportgate_iot.demo import run_demo

    run_demo(data_dir, port, password, cards)


def _open_platform(data_dir: Path | None) -> "closing[Platform]":
    from exportgate_iot.platform import Platform

    use_data_dir(data_dir)
    return closing(Platform())


def _report_and_exit(summary: str, faults: list[str]) -> None:
    typer.echo(summary)
    for fault in faults:
        typer.echo(fault, err=True)
    raise typer.Exit(1 if faults else 0)


@iot.command()
def migrate(data_dir: DataDir = None) -> None:
    """Create or upgrade the platform's tables. No role is granted anything."""
    with _open_platform(data_dir) as platform:
        platform.migrate()
    typer.echo("The platform's tables are up to date.")


@iot.command()
def add_admin(
    username: str,
    real_name: str,
    password: Annotated[str, typer.Option(prompt=True, hide_input=True, confirmation_prompt=True)],
    data_dir: DataDir = None,
) -> None:
    """Add a super admin."""
    with _open_platform(data_dir) as platform, platform.gate.open():
        platform.logins.add_super_admin(username, real_name, password)
    typer.echo(f"{username} can log in now.")


@iot.command()
def backfill_vouchers(data_dir: DataDir = None) -> None:
    """Give references to the vouchers that old records hold as JSON. Safe to run again."""
    from exportgate_iot import backfill

    with _open_platform(data_dir) as platform, platform.gate.open() as service:
        store = service.attachment_store
        outcome = backfill.backfill_vouchers(platform.database, store, platform.clock())
    _report_and_exit(f"{outcome.changed} vouchers were added or became available.", outcome.faults)


@iot.command()
def sync_wecom(data_dir: DataDir = None) -> None:
    """Copy approvals and their files from WeCom now. Safe to stop and to run again."""
    with _open_platform(data_dir) as platform, platform.gate.open() as service:
        outcome = platform.sync.run(service.attachment_store)
    _report_and_exit(f"{outcome.approvals} approvals were synced.", outcome.faults)
