"""The `exportgate` command.

Another package adds a command, or a Typer group of them, through an entry point in the group `exportgate.commands`.
"""

import gc
import sys
from importlib.metadata import entry_points

import typer

from exportgate.cli import (
    adopt,
    approvals,
    audit,
    doctor,
    export,
    grants,
    operate,
    serve,
    trace,
    verify,
    worker,
)
from exportgate.cli.loading import DataDir, use_data_dir
from exportgate.cli.logs import log_to_stderr
from exportgate.cli.serve import Port, listen, serve_on, url_of
from exportgate.errors import ExportGateError

__all__ = [
    "DataDir",
    "Port",
    "listen",
    "log_to_stderr",
    "serve_on",
    "url_of",
    "use_data_dir",
]


def build_command() -> typer.Typer:
    command = typer.Typer(
        help="Governed CSV and XLSX exports from an admin system's database.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for entry in entry_points(group="exportgate.commands"):
        if isinstance(added := entry.load(), typer.Typer):
            command.add_typer(added, name=entry.name)
        else:
            command.command(entry.name)(added)
    clients = (export.export, approvals.approvals, trace.trace)
    operators = (
        operate.migrate,
        operate.pause,
        operate.resume,
        operate.restored,
        verify.rotate_key,
    )
    for function in (
        adopt.init,
        doctor.doctor,
        serve.serve,
        worker.worker,
        adopt.explain,
        *clients,
        *operators,
    ):
        command.command()(function)
    command.add_typer(audit.audit, name="audit")
    command.add_typer(grants.grants, name="grants")
    command.add_typer(operate.tasks, name="tasks")
    command.command(hidden=True)(worker.worker_process)
    return command


def main() -> None:
    gc.freeze()  # What is imported stays, and each full collection would walk it again.
    try:
        build_command()(prog_name="exportgate")
    except ExportGateError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
