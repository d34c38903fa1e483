"""The application file that `init` writes."""

import builtins
import json
import keyword
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from exportgate.cli.scaffold.columns import (
    DELETED_FLAG,
    label_of,
)
from exportgate.cli.scaffold.drafts import Column, Draft

URL_VARIABLE = "SOURCE_URL"

# Names that the application file or Python already uses.
_RESERVED_NAMES = {
    "db",
    "os",
    "gate",
    "accounts",
    "masks",
    "scenes",
    "settings",
    *dir(builtins),
    *keyword.kwlist,
}


def hints_for(draft: Draft) -> Iterator[str]:
    """List what the user may want to change in the scene by hand."""
    if draft.has_hashed_keys:
        yield "give its hashed keys names of your own now; once they are granted they must stay"
    for column, key in draft.keys.items():
        if DELETED_FLAG.fullmatch(key):
            yield f"to leave deleted rows out, give it a where= on {column.name}"
        if key == "tenant_id":
            yield f"to keep tenants apart, give it tenant={_column_code(draft, column)}"


def _table_variable(draft: Draft) -> str:
    """Name the table's variable. A draft's name has only letters, digits and underscores."""
    if draft.name in _RESERVED_NAMES:
        return f"{draft.name}_table"
    return draft.name


def _column_code(draft: Draft, column: Column) -> str:
    """Write `table.c.name` where that finds the column, and `table.c["name"]` elsewhere."""
    name = column.name
    # Python normalises an identifier to NFKC, which could turn it into another column's name.
    is_identifier = (
        name.isidentifier()
        and unicodedata.is_normalized("NFKC", name)
        and not keyword.iskeyword(name)
    )
    # `table.c.keys` is a method, even if a column has that name.
    is_shadowed = hasattr(sa.ColumnCollection, name) or hasattr(type(draft.table.c), name)
    if is_identifier and not is_shadowed:
        return f"{_table_variable(draft)}.c.{name}"
    return f"{_table_variable(draft)}.c[{_text(name)}]"


def application_text(
    url: sa.URL, timezone: str, drafts: Sequence[Draft], accounts_file: str
) -> str:
    if url.get_backend_name() == "sqlite":
        url = url.set(database=str(Path(url.database or "").expanduser().resolve()))
    place = (
        f"os.environ[{_text(URL_VARIABLE)}]" if has_secret(url) else _text(url.render_as_string())
    )
    tables = (
        ", ".join(_table_variable(draft) for draft in drafts)
        if drafts[1:]
        else f"({_table_variable(drafts[0])},)"
    )
    names = [_text(draft.table.name) for draft in drafts]
    names += [f"schema={_text(schema)}"] if (schema := drafts[0].table.schema) else []
    body = "\n".join(
        [
            f"db = Source({place}, naive_timezone={_text(timezone)})",
            f"{tables} = db.tables({', '.join(names)})",
            "\nscenes = [",
            *(f"    {line}" for draft in drafts for line in _scene_lines(draft)),
            "]\n",
            "# For a trial. docs/accounts.md shows how to use your system's own login.",
            f"accounts = AccountsFile(Path(__file__).with_name({_text(accounts_file)}))",
            f"settings = Settings(timezone={_text(timezone)})",
            "gate = ExportGate(scenes, accounts, routers=[accounts.router], settings=settings)",
        ]
    )
    used = {choice.field for draft in drafts for choice in draft.choices.values() if choice.field}
    used |= {"ExportGate", "Scene", "Settings", "Source"}
    used |= set(re.findall(r"(?m)^ +(?:\"\w+\": (Ids|FromDay|ToDay)\()", body))
    used |= {"masks" for draft in drafts for choice in draft.choices.values() if choice.masked}
    return (
        f'"""Exports for exportgate to serve. Each account has no rows until {accounts_file} gives it a scope."""\n\n'
        + ("import os\n" if has_secret(url) else "")
        + "from pathlib import Path\n\n"
        + f"from exportgate import {', '.join(sorted(used))}\nfrom exportgate.hosts import AccountsFile\n\n{body}\n"
    )


def has_secret(url: sa.URL) -> bool:
    return bool(url.password) or any("pass" in name.lower() for name in url.query)


def _scene_lines(draft: Draft) -> Iterator[str]:
    key, spelled = list(draft.table.primary_key), partial(_column_code, draft)
    scope = ", ".join(
        f"{_text(draft.keys[column])}: {spelled(column)}" for column in draft.dimensions
    )
    yield from ("Scene(", f"    {_text(draft.name)},")
    if (label := label_of(draft.table)) != draft.name:
        yield f"    label={_text(label)},"
    yield from ("    source=db,", f"    rows={_table_variable(draft)},")
    parts = ", ".join(map(spelled, key))
    yield f"    key=[{parts}]," if key[1:] else f"    key={parts},"
    yield from (f"    scope={{{scope}}},", "    fields=[")
    for column, choice in draft.choices.items():
        if choice.field is None:
            yield f"        # {_text(column.name)} is left out: {choice.detail}."
            continue
        identifying = "identifying=True" if len(key) == 1 and column.primary_key else ""
        arguments = [
            _text(draft.keys[column]),
            _text(label_of(column)),
            spelled(column),
            choice.detail,
            identifying,
        ]
        yield f"        {choice.field}({', '.join(filter(None, arguments))}),"
    yield from ("    ],", "    filters={")
    if len(key) == 1:
        yield f'        "ids": Ids({spelled(key[0])}),'
    for column in [
        column for column, choice in draft.choices.items() if choice.field in ("Date", "DateTime")
    ][:1]:
        yield from (
            f'        "from": FromDay({spelled(column)}),',
            f'        "to": ToDay({spelled(column)}),',
        )
    yield from ("    },", "),")


def _text(text: str) -> str:
    """As a Python string."""
    return json.dumps(text, ensure_ascii=False)
