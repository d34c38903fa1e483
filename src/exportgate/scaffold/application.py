"""The text of the application file and of its accounts file."""

import builtins
import json
import keyword
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from exportgate.errors import SetupError
from exportgate.identity import Permission
from exportgate.scaffold.columns import Choice, choose, snake_case
from exportgate.scenes.sources import Source
from exportgate.scenes.sql import Holds, holds

URL_VARIABLE = "SOURCE_URL"

_SAMPLE_ROWS = 200
_IDS = (Holds.INTEGER, Holds.TEXT, Holds.UUID)
_TAKEN = {"db", "os", "gate", "accounts", "masks", "scenes", "settings", *dir(builtins), *keyword.kwlist}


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
        return [
            column
            for column, key in self.keys.items()
            if holds(column) in _IDS
            and self.choices[column].field
            and (column.primary_key or column.foreign_keys or key.endswith(("_id", "_by")))
        ] or [column for column in self.table.c if holds(column) in _IDS][:1]

    def spelled(self, column: sa.Column[object]) -> str:
        plain = column.name.isidentifier() and not keyword.iskeyword(column.name)
        shadowed = hasattr(sa.ColumnCollection, column.name) or hasattr(type(self.table.c), column.name)
        return (
            f"{self.variable}.c.{column.name}" if plain and not shadowed else f"{self.variable}.c[{_text(column.name)}]"
        )


def draft_scenes(source: Source, names: Sequence[str]) -> list[Draft]:
    tables = source.tables(*dict.fromkeys(_as_stored(source, name) for name in names))
    drafts = []
    for name, table in zip(_keys_for([table.name for table in tables], "table"), tables, strict=True):
        texts = [sa.func.substr(source.dialect.as_text(column), 1, 200) for column in table.c]
        with source.reading() as connection:
            rows = connection.execute(sa.select(*texts).select_from(table).limit(_SAMPLE_ROWS)).all()
        choices = {column: choose(column, [row[at] for row in rows if row[at]]) for at, column in enumerate(table.c)}
        key = list(table.primary_key)
        if not key or not all(holds(part) in (*_IDS, Holds.DATE) and choices[part].field for part in key):
            raise SetupError(
                f"The table {table.name} needs a primary key of integers, text or UUIDs that is no secret. "
                "Leave it out, and declare its scene by hand."
            )
        keys = dict(zip(table.c, _keys_for([column.name for column in table.c], "column"), strict=True))
        drafts.append(Draft(name, table, choices, keys))
    return drafts


def application_text(url: sa.URL, timezone: str, drafts: Sequence[Draft], accounts_file: str) -> str:
    if url.get_backend_name() == "sqlite":
        url = url.set(database=str(Path(url.database or "").expanduser().resolve()))
    place = f"os.environ[{_text(URL_VARIABLE)}]" if has_secret(url) else _text(url.render_as_string())
    tables = ", ".join(draft.variable for draft in drafts) if drafts[1:] else f"({drafts[0].variable},)"
    body = "\n".join(
        [
            f"db = Source({place}, naive_timezone={_text(timezone)})",
            f"{tables} = db.tables({', '.join(_text(draft.table.name) for draft in drafts)})",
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
    security = [str(permission) for permission in Permission if permission != Permission.MANAGE_GRANTS]
    scopes = [
        f'scope.{draft.name} = "none"  # or "all", or {{ {draft.keys[column]} = [1, 2] }}'
        for draft in drafts
        for column in [next((one for one in draft.dimensions if not one.primary_key), draft.dimensions[0])]
    ]
    lines = [
        "# Sample accounts, for a trial. A change holds at once.",
        *("\n[admin]", 'name = "Sample admin"', f'password = "{secrets.token_hex(8)}"', "super_admin = true", *scopes),
        *("\n[security]", 'name = "Sample security officer"', f'password = "{secrets.token_hex(8)}"'),
        f"permissions = {json.dumps(security)}",
    ]
    return "\n".join(lines) + "\n"


def _as_stored(source: Source, name: str) -> str:
    known = source.table_names()
    return name if name in known else next((one for one in known if one.lower() == name.lower()), name)


def _scene_lines(draft: Draft) -> Iterator[str]:
    key, spelled = list(draft.table.primary_key), draft.spelled
    scope = ", ".join(f"{_text(draft.keys[column])}: {spelled(column)}" for column in draft.dimensions)
    yield from ("Scene(", f"    {_text(draft.name)},")
    if (label := _label(draft.table)) != draft.name:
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
        arguments = [_text(draft.keys[column]), _text(_label(column)), spelled(column), choice.detail, identifying]
        yield f"        {choice.field}({', '.join(filter(None, arguments))}),"
    yield from ("    ],", "    filters={")
    if len(key) == 1:
        yield f'        "ids": Ids({spelled(key[0])}),'
    for column in [column for column, choice in draft.choices.items() if choice.field in ("Date", "DateTime")][:1]:
        yield from (f'        "from": FromDay({spelled(column)}),', f'        "to": ToDay({spelled(column)}),')
    yield from ("    },", "),")


def _keys_for(names: Sequence[str], kind: str) -> list[str]:
    keys: list[str] = []
    for number, name in enumerate(names, 1):
        fit = re.fullmatch(r"[a-z][a-z0-9_]{0,63}", key := snake_case(name)) and key not in keys
        keys.append(key if fit else f"{kind}_{number}")
    return keys


def _label(thing: sa.Table | sa.Column[object]) -> str:
    """A comment often goes on to list codes, as in 状态（0正常 1停用）."""
    first = re.split(r"[(（:：,，;；\n]", thing.comment or "")[0].strip()
    return first if 0 < len(first) <= 30 else str(thing.name)


def _text(text: str) -> str:
    """As a Python string."""
    return json.dumps(text, ensure_ascii=False)
