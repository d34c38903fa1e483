"""Leaving granted columns out of an export.

It comes last in planning. The scope, the cap, the filters and the order have then been decided
from all the granted fields, so the rows are the same as without it.
"""

from collections.abc import Sequence

from exportgate.errors import problems, shown
from exportgate.i18n import LANGUAGES, Label, Message
from exportgate.scenes.fields import Field
from exportgate.scenes.query.query import Query


def without_fields(query: Query, omit: Sequence[str]) -> Query:
    """Either key of a masked field leaves its column out.

    A field that is not granted is accepted, so a stored request still works after a revocation.
    """
    if not omit:
        return query
    scene = query.scene
    if not scene.optional_columns:
        raise problems.OMIT_UNAVAILABLE(scene=shown(scene.name))
    for key in omit:
        if key not in scene.catalogue:
            known = ", ".join(field.key for field in query.fields)
            raise problems.UNKNOWN_OMITTED_FIELD(field=shown(key), known=known)
    unwanted = {scene.catalogue[key] for key in omit}
    granted = query.plan.resolved_fields
    omitted = tuple(key for key in granted if scene.catalogue[key] in unwanted)
    kept = tuple(key for key in granted if key not in omitted)
    if not kept:
        raise problems.NO_COLUMNS_LEFT()
    plan = query.plan.model_copy(update={"resolved_fields": kept, "omitted_fields": omitted})
    return Query(scene, plan)


def label_in_order(field: Field) -> Label:
    """How a guard names a field that the file is sorted by, but does not have."""
    message = Message("label.only_in_order", label=field.label)
    return {language: message.render(language) for language in LANGUAGES}
