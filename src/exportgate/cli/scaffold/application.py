"""The application file that `init` writes, from the template `app.py.jinja`.

Names and comments come from the database, and must never become code. So the template prints every
value as a Python string literal, unless it applies the `code` filter to the value.
"""

import builtins
import json
import keyword
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import sqlalchemy as sa

from exportgate.cli.scaffold.columns import DELETED_FLAG, Choice, label_of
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


@dataclass(frozen=True)
class _ColumnView:
    """What the template needs to know of a column."""

    name: str
    key: str
    label: str
    expression: str
    choice: Choice


@dataclass(frozen=True)
class _SceneView:
    """What the template needs to know of a scene."""

    name: str
    label: str
    table_name: str
    variable: str
    columns: list[_ColumnView]
    primary_key: list[_ColumnView]
    dimensions: list[_ColumnView]

    @property
    def single_key(self) -> _ColumnView | None:
        """The primary key, if it is one column."""
        return self.primary_key[0] if len(self.primary_key) == 1 else None

    @property
    def first_date(self) -> _ColumnView | None:
        for column in self.columns:
            if column.choice.field in ("Date", "DateTime"):
                return column
        return None


class _Code(str):
    """Text that the template prints as it is."""


def application_text(
    *, url: sa.URL, timezone: str, drafts: Sequence[Draft], accounts_file: str
) -> str:
    if url.get_backend_name() == "sqlite":
        # With an absolute path, the application can be started from any folder.
        path = Path(url.database or "").expanduser().resolve()
        url = url.set(database=str(path))
    scenes = [_view_of(draft) for draft in drafts]
    return _load_template().render(
        url=url.render_as_string(),
        url_variable=URL_VARIABLE if has_secret(url) else None,
        timezone=timezone,
        schema=drafts[0].table.schema,
        scenes=scenes,
        imports=_imports_for(scenes),
        accounts_file=accounts_file,
    )


def has_secret(url: sa.URL) -> bool:
    return bool(url.password) or any("pass" in name.lower() for name in url.query)


def hints_for(draft: Draft) -> Iterator[str]:
    """List what the user may want to change in the scene by hand."""
    if draft.has_hashed_keys:
        yield "give its hashed keys names of your own now; once they are granted they must stay"
    for column, key in draft.keys.items():
        if DELETED_FLAG.fullmatch(key):
            yield f"to leave deleted rows out, give it a where= on {column.name}"
        if key == "tenant_id":
            yield f"to keep tenants apart, give it tenant={_column_code(draft, column)}"


def _load_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("exportgate.cli.scaffold", "."),
        autoescape=False,  # noqa: S701 (The output is Python, which `finalize` escapes.)
        finalize=_quote_unless_code,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["code"] = _Code
    return environment.get_template("app.py.jinja")


def _quote_unless_code(value: str) -> str:
    return value if isinstance(value, _Code) else _string_literal(value)


def _string_literal(text: str) -> str:
    """A JSON string is also a Python string. It has no line break, so it is safe in a comment."""
    return json.dumps(text, ensure_ascii=False)


def _view_of(draft: Draft) -> _SceneView:
    columns = {}
    for column, choice in draft.choices.items():
        columns[column] = _ColumnView(
            name=column.name,
            key=draft.keys[column],
            label=label_of(column),
            expression=_column_code(draft, column),
            choice=choice,
        )
    return _SceneView(
        name=draft.name,
        label=label_of(draft.table),
        table_name=draft.table.name,
        variable=_table_variable(draft),
        columns=list(columns.values()),
        primary_key=[columns[column] for column in draft.table.primary_key],
        dimensions=[columns[column] for column in draft.dimensions],
    )


def _imports_for(scenes: Sequence[_SceneView]) -> list[str]:
    """List the names from `exportgate` that the file uses."""
    names = {"ExportGate", "Scene", "Settings", "Source"}
    for scene in scenes:
        if scene.single_key:
            names.add("Ids")
        if scene.first_date:
            names.update(["FromDay", "ToDay"])
        for column in scene.columns:
            if column.choice.field:
                names.add(column.choice.field)
            if column.choice.masked:
                names.add("masks")
    return sorted(names)


def _table_variable(draft: Draft) -> str:
    """Name the table's variable. A draft's name has only letters, digits and underscores."""
    # The second test keeps the tables `class` and `class_table` apart.
    if draft.name in _RESERVED_NAMES or draft.name.endswith("_table"):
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
    return f"{_table_variable(draft)}.c[{_string_literal(name)}]"
