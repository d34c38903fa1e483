"""Drafting a scene for each table or view. One that cannot be declared does not stop the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from exportgate.cli.scaffold.columns import Choice, Column, label_of, without_revealing_dates
from exportgate.cli.scaffold.drafts import Draft, keys_for
from exportgate.cli.scaffold.relations import Relation, find_relations, reflect
from exportgate.cli.scaffold.row_keys import KeyOption, choose_key, given_key, read_key_options
from exportgate.cli.scaffold.samples import choose_fields
from exportgate.errors import SetupError
from exportgate.scenes import fields
from exportgate.scenes.checks.expressions import KEY_TYPES
from exportgate.scenes.checks.summed_rows import may_come_after_sums
from exportgate.scenes.filters import FromDay
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import UNSCOPED, Scene
from exportgate.scenes.sources import Source
from exportgate.scenes.sql import holds


@dataclass(frozen=True)
class Survey:
    drafts: list[Draft]
    undeclared: dict[str, str]
    """Why each of the other tables has no scene, by its name."""


def survey(
    source: Source, names: Sequence[str], *, schema: str | None, keys: Sequence[str]
) -> Survey:
    """`keys` are the values of `--key`. With no names, every table and view is drafted."""
    relations = find_relations(source, names, schema)
    options = read_key_options(keys, relations)
    drafts = []
    undeclared = {}
    for name, relation in zip(_scene_names(relations), relations, strict=True):
        try:
            drafts.append(_draft(source, name, relation, options))
        except SetupError as error:
            undeclared[str(relation)] = str(error)
    return Survey(drafts, undeclared)


def _scene_names(relations: Sequence[Relation]) -> list[str]:
    """A table's schema is part of its scene's name only if another schema has such a table too."""
    plain = [relation.name for relation in relations]
    names = [str(one) if plain.count(one.name) > 1 else one.name for one in relations]
    return keys_for(names, "table")


def _draft(source: Source, name: str, relation: Relation, options: Sequence[KeyOption]) -> Draft:
    table = reflect(source, relation)
    given = given_key(options, relation, table)
    choices = without_revealing_dates(choose_fields(source, table))
    keys = keys_for([column.name for column in table.c], "column")
    draft = Draft(
        name=name,
        table=table,
        is_view=source.views.is_view(table.name, table.schema),
        row_key=choose_key(source, table, choices, given),
        choices=choices,
        keys=dict(zip(table.c, keys, strict=True)),
    )
    draft = replace(draft, may_sum=_may_sum(source, draft))
    return _without_refused_columns(source, draft)


def _may_sum(source: Source, draft: Draft) -> bool:
    scene = Scene(draft.name, source=source, rows=draft.table, fields=[])
    return may_come_after_sums(scene, draft.row_key.columns[0], is_group_key=False)


def _without_refused_columns(source: Source, draft: Draft) -> Draft:
    """Leave out each column that would stop the application's start-up."""
    exported = [column for column, choice in draft.choices.items() if choice.field]
    if _start_up_fault(source, draft, exported) is None:
        return draft
    choices = dict(draft.choices)
    for column in exported:
        fault = _start_up_fault(source, draft, [column])
        if fault and column in draft.row_key.columns:
            raise SetupError(f"Its key cannot be used: {fault}")
        if fault:
            choices[column] = Choice.left_out(fault.rstrip("."))
    return replace(draft, choices=choices)


def _start_up_fault(source: Source, draft: Draft, columns: Sequence[Column]) -> str | None:
    """Run the checks of start-up on a scene with these columns. Masks and scope are left out."""
    declared = []
    filters = {}
    for column in columns:
        choice = draft.choices[column]
        field_class = getattr(fields, choice.field or "")
        declared.append(field_class(draft.keys[column], label_of(column), column))
        if choice.is_dated and not draft.may_sum:
            filters[draft.keys[column]] = FromDay(column, reveals=[])
    key = [
        column if holds(column) in KEY_TYPES else sa.cast(column, sa.Text)
        for column in draft.row_key.columns
    ]
    scene = Scene(
        draft.name,
        source=source,
        rows=draft.table,
        key=key,
        scope=UNSCOPED,
        fields=declared,
        filters=filters,
    )
    try:
        Registry([scene]).check_sql()
    except SetupError as error:
        return str(error).removeprefix(f"Scene {draft.name!r}: ")
    return None
