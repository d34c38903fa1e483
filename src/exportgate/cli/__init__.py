"""The `exportgate` command.

Another package can add a command, or a Typer group of commands. It does so with an entry point in
the group `exportgate.commands`.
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
    lookup,
    operate,
    schedules,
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

# In the order of `exportgate --help`.
_COMMANDS = (
    adopt.init,
    doctor.doctor,
    serve.serve,
    worker.worker,
    adopt.explain,
    # Clients of a running service.
    export.export,
    approvals.approvals,
    trace.trace,
    lookup.lookup,
    # For an operator.
    operate.migrate,
    operate.pause,
    operate.resume,
    operate.restored,
    verify.rotate_key,
)


def build_command() -> typer.Typer:
    command = typer.Typer(
        help="Governed bulk exports from an admin system's database.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # Its tables cut long defaults and names short.
        pretty_exceptions_enable=False,
    )
    _add_plugin_commands(command)
    for function in _COMMANDS:
        command.command()(function)
    command.add_typer(audit.audit, name="audit")
    command.add_typer(grants.grants, name="grants")
    command.add_typer(schedules.schedules, name="schedules")
    command.add_typer(operate.tasks, name="tasks")
    command.command(hidden=True)(worker.worker_process)
    return command


def _add_plugin_commands(command: typer.Typer) -> None:
    for entry in entry_points(group="exportgate.commands"):
        plugin = entry.load()
        if isinstance(plugin, typer.Typer):
            command.add_typer(plugin, name=entry.name)
        else:
            command.command(entry.name)(plugin)


def main() -> None:
    # Imported objects never become garbage. Without this, each full collection would scan them.
    gc.freeze()
    try:
        build_command()(prog_name="exportgate")
    except ExportGateError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
