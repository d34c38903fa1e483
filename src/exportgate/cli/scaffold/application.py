"""The text of the application file and of its accounts file."""

import builtins
import hashlib
import json
import keyword
import re
import secrets
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from exportgate.cli.scaffold.columns import (
    DELETED_FLAG,
    SAMPLE_ROWS,
    Choice,
    choose,
    is_opaque,
    label_of,
    refers_to_something,
    snake_case,
)
from exportgate.errors import ProblemError, SetupError
from exportgate.identity import Permission
from exportgate.scenes.sources import Source
from exportgate.scenes.sql import Holds, holds

URL_VARIABLE = "SOURCE_URL"

_IDS = (Holds.INTEGER, Holds.TEXT, Holds.UUID)
_TAKEN = {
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


@dataclass(frozen=True)
class Draft:
    """One table's scene."""

    name: str
    table: sa.Table
    choices: dict[sa.Column[object], Choice]
    keys: dict[sa.Column[object], str]

    @property
    def variable(self) -> str:
        return f"{self.name}_table" if self.name in _TAKEN else self.name

    @property
    def dimensions(self) -> list[sa.Column[object]]:
        """What rows could be scoped by: the key, and the columns that refer to something."""
        plain = [
            column for column, choice in self.choices.items() if choice.field and not choice.masked
        ]
        ids = [column for column in plain if holds(column) in _IDS]
        return [
            column
            for column in ids
            if refers_to_something(column) or self.keys[column].endswith("_by")
        ] or ids[:1]

    @property
    def hints(self) -> Iterator[str]:
        if any(
            re.fullmatch(r"(table|column)_[0-9a-f]{6}", key)
            for key in (self.name, *self.keys.values())
        ):
            yield "give its hashed keys names of your own now; once they are granted they must stay"
        for column, key in self.keys.items():
            if DELETED_FLAG.fullmatch(key):
                yield f"to leave deleted rows out, give it a where= on {column.name}"
            if key == "tenant_id":
                yield f"to keep tenants apart, give it tenant={self.spelled(column)}"

    def spelled(self, column: sa.Column[object]) -> str:
        plain = (
            column.name.isidentifier()
            and unicodedata.is_normalized("NFKC", column.name)
            and not keyword.iskeyword(column.name)
        )
        shadowed = hasattr(sa.ColumnCollection, column.name) or hasattr(
            type(self.table.c), column.name
        )
        return (
            f"{self.variable}.c.{column.name}"
            if plain and not shadowed
            else f"{self.variable}.c[{_text(column.name)}]"
        )


def draft_scenes(source: Source, names: Sequence[str], schema: str | None) -> list[Draft]:
    known = source.table_names(schema)
    spelled = (
        name if name in known else next((one for one in known if one.lower() == name.lower()), name)
        for name in names
    )
    tables, drafts = source.tables(*dict.fromkeys(spelled), schema=schema), []
    for name, table in zip(
        _keys_for([table.name for table in tables], "table"), tables, strict=True
    ):
        choices = {
            column: choose(column, values) for column, values in _samples(source, table).items()
        }
        key = list(table.primary_key)
        if not key or not all(
            holds(part) in (*_IDS, Holds.DATE) and choices[part].field and not choices[part].masked
            for part in key
        ):
            raise SetupError(
                f"The table {table.name} needs a primary key of integers, text or UUIDs that is no secret or phone. "
                "Leave it out, and declare its scene by hand."
            )
        keys = dict(
            zip(table.c, _keys_for([column.name for column in table.c], "column"), strict=True)
        )
        drafts.append(Draft(name, table, choices, keys))
        if not drafts[-1].dimensions:
            raise SetupError(
                f"The table {table.name} has no integer or text column to scope by. Declare it by hand."
            )
    return drafts


def application_text(
    url: sa.URL, timezone: str, drafts: Sequence[Draft], accounts_file: str
) -> str:
    if url.get_backend_name() == "sqlite":
        url = url.set(database=str(Path(url.database or "").expanduser().resolve()))
    place = (
        f"os.environ[{_text(URL_VARIABLE)}]" if has_secret(url) else _text(url.render_as_string())
    )
    tables = (
        ", ".join(draft.variable for draft in drafts) if drafts[1:] else f"({drafts[0].variable},)"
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


def accounts_text(drafts: Sequence[Draft]) -> str:
    security = [
        str(permission) for permission in Permission if permission != Permission.MANAGE_GRANTS
    ]
    scopes = [
        f'scope.{draft.name} = "none"  # or "all", or {{ {draft.keys[column]} = [1, 2] }}'
        for draft in drafts
        for column in sorted(
            draft.dimensions, key=lambda one: (one.primary_key, not one.foreign_keys)
        )[:1]
    ]
    lines = [
        "# Sample accounts, for a trial. A change holds at once.",
        *(
            "\n[admin]",
            'name = "Sample admin"',
            f'password = "{secrets.token_hex(8)}"',
            "super_admin = true",
            *scopes,
        ),
        *(
            "\n[security]",
            'name = "Sample security officer"',
            f'password = "{secrets.token_hex(8)}"',
        ),
        f"permissions = {json.dumps(security)}",
    ]
    return "\n".join(lines) + "\n"


def _samples(source: Source, table: sa.Table) -> dict[sa.Column[object], list[str]]:
    texts = [
        sa.null() if is_opaque(one) else sa.func.substr(source.dialect.as_text(one), 1, 500)
        for one in table.c
    ]
    try:
        with source.reading() as connection:
            some = (
                sa.select(*(text.label(None) for text in texts))
                .select_from(table)
                .limit(SAMPLE_ROWS)
            )
            rows = connection.execute(some).all()
    except ProblemError as error:
        cause = getattr(error.__cause__, "orig", error)  # Its message may quote a value.
        raise SetupError(
            f"The table {table.name} cannot be read ({type(cause).__name__}). Init reads every column."
        ) from None
    return {column: [row[at] for row in rows if row[at]] for at, column in enumerate(table.c)}


def _scene_lines(draft: Draft) -> Iterator[str]:
    key, spelled = list(draft.table.primary_key), draft.spelled
    scope = ", ".join(
        f"{_text(draft.keys[column])}: {spelled(column)}" for column in draft.dimensions
    )
    yield from ("Scene(", f"    {_text(draft.name)},")
    if (label := label_of(draft.table)) != draft.name:
        yield f"    label={_text(label)},"
    yield from ("    source=db,", f"    rows={draft.variable},")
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


def _keys_for(names: Sequence[str], kind: str) -> list[str]:
    """A name that makes no key gets one from its hash: one from its place would move grants if the order changed."""
    plain = [snake_case(name) for name in names]
    return [
        key
        if re.fullmatch(r"[a-z][a-z0-9_]{0,63}", key) and plain.count(key) == 1
        else f"{kind}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
        for name, key in zip(names, plain, strict=True)
    ]


def _text(text: str) -> str:
    """As a Python string."""
    return json.dumps(text, ensure_ascii=False)
