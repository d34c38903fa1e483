"""The `exportgate` command."""

import sys

import typer

from exportgate.cli import export, serve
from exportgate.errors import ExportGateError

app = typer.Typer(
    help="Governed CSV and XLSX exports from an admin system's database.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(export.export)
app.command()(serve.migrate)
app.command(hidden=True)(serve.embedded_worker)


def main() -> None:
    try:
        app(prog_name="exportgate")
    except ExportGateError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
