"""`exportgate init` and `exportgate explain`."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated

import sqlalchemy as sa
import typer

from exportgate.cli.client import CommandError, printable
from exportgate.cli.export import Filters, read_filters
from exportgate.cli.loading import DEFAULT_APP, AppOption, DataDir, load_gate, use_data_dir
from exportgate.cli.scaffold.drafts import Draft
from exportgate.cli.scaffold.survey import survey
from exportgate.errors import SetupError
from exportgate.gate import require_state
from exportgate.scenes.sources import Source

_ACCOUNTS = "accounts.toml"


def init(
    database: Annotated[
        str, typer.Option(metavar="URL", help="Such as postgresql://reader@host/shop.")
    ],
    table: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[SCHEMA.]NAME", help="A table or a view. Repeat it for more. By default, all."
        ),
    ] = None,
    more_tables: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    schema: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where the tables are, if not the default.")
    ] = None,
    key: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[TABLE=]COLUMN,...",
            help="What tells the rows apart, in place of a primary key. Repeat it for more tables.",
        ),
    ] = None,
    timezone: Annotated[
        str, typer.Option(help="Of the times in the database, and in the files.")
    ] = "UTC",
    out: Annotated[
        Path, typer.Option(help=f"The application file. {_ACCOUNTS} goes beside it.")
    ] = Path(DEFAULT_APP),
) -> None:
    """Write a working application from a database's tables and views.

    It exports no rows until you choose a scope.
    """
    # Imported here, so that the other commands start without tomlkit and Jinja.
    from exportgate.cli.scaffold.accounts import sample_accounts
    from exportgate.cli.scaffold.application import (
        URL_VARIABLE,
        application_text,
        has_secret,
        hints_for,
    )

    accounts_file = out.with_name(_ACCOUNTS)
    for path in (out, accounts_file):
        if path.exists():
            raise CommandError(
                f"{path} exists already. Move it away, or give --out in another folder."
            )
    if out.suffix != ".py":
        raise CommandError("--out must name a file that ends in .py.")
    names = _split_table_names([*(table or []), *(more_tables or [])])

    with closing(Source(database.strip(), naive_timezone=timezone)) as source:
        found = survey(source, names, schema=schema and schema.strip(), keys=key or [])
    drafts = found.drafts
    undeclared = [
        printable(f"{name} has no scene. {why}") for name, why in found.undeclared.items()
    ]
    if not drafts:
        raise SetupError("\n".join(undeclared))
    url = sa.make_url(database.strip())
    accounts = sample_accounts(drafts)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        code = application_text(url=url, timezone=timezone, survey=found, accounts_file=_ACCOUNTS)
        out.write_text(code, "utf-8")
        accounts_file.touch(0o600)  # Private, before the passwords go in.
        accounts_file.write_text(accounts.as_string(), "utf-8")
    except OSError as error:
        raise CommandError(f"{out} cannot be written: {error.strerror}.") from None

    for draft in drafts:
        for line in (_summary_of(draft), *hints_for(draft)):
            typer.echo(printable(f"{draft.name}: {line}"))
    for line in undeclared:
        typer.echo(line)
    typer.echo(f"\nWrote {out}. Read it: what to mask and to leave out was guessed.")
    if has_secret(url):
        typer.echo(
            "The database's URL has a password, so it is not in the file. "
            f"Set {URL_VARIABLE} to it."
        )
    logins = " and ".join(accounts)
    typer.echo(
        f"Wrote {accounts_file}, with the passwords of {logins}. Choose a scope there, then run:"
    )
    typer.echo(f"  exportgate serve {out}")


def _split_table_names(arguments: Sequence[str]) -> list[str]:
    """One argument may hold several names, with commas between them."""
    parts = ",".join(arguments).split(",")
    names = [part.strip() for part in parts if part.strip()]
    if arguments and not names:
        raise CommandError("Name a table with --table, or leave it out for all tables.")
    return names


def _summary_of(draft: Draft) -> str:
    masked = [column.name for column, choice in draft.choices.items() if choice.masked]
    left_out = [column.name for column, choice in draft.choices.items() if choice.field is None]
    return f"masked {', '.join(masked) or '-'}; left out {', '.join(left_out) or '-'}"


def explain(
    scene: str,
    account: Annotated[str, typer.Option("--as", metavar="ACCOUNT", help="An account's id.")],
    tenant: str | None = None,
    filters: Filters = None,
    app: AppOption = DEFAULT_APP,
    data_dir: DataDir = None,
) -> None:
    """Show what an account's export of a scene would be, and why.

    It is audited, and prints no rows.
    """
    use_data_dir(data_dir)
    gate = load_gate(app)
    require_state(gate.settings)
    with gate.open() as service:
        sections = service.explain(scene, account.strip(), tenant, read_filters(filters or []))
    for title, lines in sections:
        margin = title  # Only a section's first line shows its title.
        for line in lines:
            typer.echo(f"{margin:8} {printable(line)}")
            margin = ""
