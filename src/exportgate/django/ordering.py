"""A queryset's order as expressions, so that a window can number its rows.

An ORDER BY in a subquery would not do: MariaDB ignores it.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from django.core.exceptions import FieldDoesNotExist
from django.db.models import F, OrderBy, QuerySet
from django.db.models.constants import LOOKUP_SEP
from django.db.models.functions import Random


def order_of(queryset: QuerySet[Any]) -> list[OrderBy]:
    """A changelist always names its whole order, with a unique field in it."""
    terms = list(_expanded(queryset.query.order_by, queryset.model))
    return terms if queryset.query.standard_ordering else list(map(_reversed, terms))


def key_order_of(queryset: QuerySet[Any]) -> Literal["ascending", "descending"] | None:
    """None unless it is sorted by its primary key first. Such rows need no numbers."""
    first = order_of(queryset)[0]
    key = queryset.model._meta.pk  # noqa: SLF001
    if first.expression not in (F("pk"), F(key.attname)):
        return None
    return "descending" if first.descending else "ascending"


def _expanded(terms: Iterable[Any], model: Any) -> Iterator[OrderBy]:
    for term in terms:
        if term == "?":
            yield Random().asc()
        elif isinstance(term, str):
            ascending = _ascending(term.removeprefix("-"), model)
            yield from map(_reversed, ascending) if term.startswith("-") else ascending
        else:
            yield term if isinstance(term, OrderBy) else term.asc()


def _ascending(path: str, model: Any) -> Iterator[OrderBy]:
    """As in Django, a relation stands for the default order of its model."""
    related = _related_model(path, model)
    default_order = related._meta.ordering if related else None  # noqa: SLF001
    if not default_order:
        yield F(path).asc()
        return
    for term in _expanded(default_order, related):
        yield term.prefix_references(path + LOOKUP_SEP)


def _related_model(path: str, model: Any) -> Any:
    """None unless the path ends in a relation's name. `customer_id` and `pk` are plain columns."""
    for name in path.split(LOOKUP_SEP):
        try:
            field = model._meta.get_field(name)  # noqa: SLF001
        except FieldDoesNotExist:
            return None
        if not field.is_relation or field.name != name:
            return None
        model = field.related_model
    return model


def _reversed(term: OrderBy) -> OrderBy:
    copy = term.copy()
    copy.reverse_ordering()
    return copy
