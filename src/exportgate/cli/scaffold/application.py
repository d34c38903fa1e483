"""The application file that `init` writes, from the template `app.py.jinja`.

Names and comments come from the database, and must never become code. So the template prints every
value as a Python string literal, unless it applies the filter `code` or `comment` to the value.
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

from exportgate.cli.scaffold.columns import DELETED_FLAG, Choice, Column, label_of
from exportgate.cli.scaffold.drafts import Draft
from exportgate.cli.scaffold.survey import Survey
from exportgate.scenes.checks.expressions import KEY_TYPES
from exportgate.scenes.sql import Holds, holds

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
    "sqlalchemy",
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
    holds: Holds

    @property
    def as_key(self) -> str:
        if self.holds in KEY_TYPES:
            return self.expression
        return f"sqlalchemy.cast({self.expression}, sqlalchemy.Text)"


@dataclass(frozen=True)
class _SceneView:
    """What the template needs to know of a scene."""

    name: str
    label: str
    table_name: str
    schema: str | None
    is_view: bool
    may_sum: bool
    variable: str
    columns: list[_ColumnView]
    key: list[_ColumnView]
    dimensions: list[_ColumnView]
    first_date: _ColumnView | None

    @property
    def single_key(self) -> _ColumnView | None:
        """The key, if it is one column that names a row. A time is shown only to the second."""
        first, *others = self.key
        if others or first.holds is Holds.TIME:
            return None
        return first

    @property
    def casts_key(self) -> bool:
        return any(column.holds not in KEY_TYPES for column in self.key)

    @property
    def filters_by_id(self) -> bool:
        return self.single_key is not None and not self.may_sum


class _Code(str):
    """Text that the template prints as it is."""


def application_text(*, url: sa.URL, timezone: str, survey: Survey, accounts_file: str) -> str:
    if url.get_backend_name() == "sqlite":
        # With an absolute path, the application can be started from any folder.
        path = Path(url.database or "").expanduser().resolve()
        url = url.set(database=str(path))
    scenes = [_view_of(draft) for draft in survey.drafts]
    return _load_template().render(
        url=url.render_as_string(),
        url_variable=URL_VARIABLE if has_secret(url) else None,
        timezone=timezone,
        undeclared=survey.undeclared,
        uses_sqlalchemy=any(scene.casts_key or not scene.dimensions for scene in scenes),
        scenes=scenes,
        imports=_imports_for(scenes),
        accounts_file=accounts_file,
    )


def has_secret(url: sa.URL) -> bool:
    return bool(url.password) or any("pass" in name.lower() for name in url.query)


def hints_for(draft: Draft) -> Iterator[str]:
    """List what the user may want to change in the scene by hand."""
    if draft.row_key.is_guess:
        (column,) = draft.row_key.columns
        yield f"its key {column.name} is a guess; an export in which it repeats will fail"
    if draft.may_sum:
        yield "it may sum rows; to scope or filter it, give it rows_grouped_by= (docs/reports.md)"
    if len(draft.dates) > 1:
        yield f"it has several dates; the filters from and to go by {draft.dates[0].name}"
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
    environment.filters["comment"] = _as_comment
    return environment.get_template("app.py.jinja")


def _as_comment(text: str) -> _Code:
    """Put the text on one line, so that no part of it can leave a comment."""
    return _Code("".join(one if one.isprintable() else " " for one in text))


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
            holds=holds(column),
        )
    return _SceneView(
        name=draft.name,
        label=label_of(draft.table),
        table_name=draft.table.name,
        schema=draft.table.schema,
        is_view=draft.is_view,
        may_sum=draft.may_sum,
        variable=_table_variable(draft),
        columns=list(columns.values()),
        key=[columns[column] for column in draft.row_key.columns],
        dimensions=[columns[column] for column in draft.dimensions],
        first_date=columns[draft.dates[0]] if draft.dates else None,
    )


def _imports_for(scenes: Sequence[_SceneView]) -> list[str]:
    """List the names from `exportgate` that the file uses."""
    names = {"ExportGate", "Scene", "Settings", "Source"}
    for scene in scenes:
        if scene.filters_by_id:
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
