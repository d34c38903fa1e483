"""Shapes that several routes share."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Annotated, Generic, Self, TypeVar

from fastapi import Query
from pydantic import BaseModel, PlainSerializer, StringConstraints

from exportgate.clock import timestamp
from exportgate.i18n import Language
from exportgate.scenes.scene import Scene

_Item = TypeVar("_Item")

Time = Annotated[datetime, PlainSerializer(timestamp, return_type=str)]
Note = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=1000, pattern=r"^[^\x00]*$")
]
"""Text that a person typed and that a database must be able to store."""
PageSize = Annotated[int, Query(ge=1, le=1000)]


class Page(BaseModel, Generic[_Item]):
    """Send `next` as `cursor` for the following page. It is null on the last one."""

    items: list[_Item]
    next: str | None = None

    @classmethod
    def of(cls, found: Sequence[_Item], limit: int, cursor: Callable[[_Item], object]) -> Self:
        """`found` was asked for with one more than `limit`, to see whether a page follows."""
        return cls(
            items=list(found[:limit]),
            next=str(cursor(found[limit - 1])) if len(found) > limit else None,
        )


class FieldOut(BaseModel):
    key: str
    label: str


def fields_out(scene: Scene, keys: Iterable[str], language: Language) -> list[FieldOut]:
    return [FieldOut(key=key, label=scene.catalogue[key].label_of(key, language)) for key in keys]
