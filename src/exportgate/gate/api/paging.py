"""Long answers, a page at a time."""

from collections.abc import Callable, Sequence
from typing import Annotated, Generic, Self, TypeVar

from pydantic import BaseModel, Field

_Item = TypeVar("_Item")

PageSize = Annotated[int, Field(ge=1, le=1000)]


class Page(BaseModel, Generic[_Item]):
    """Send `next` as `cursor` for the following page. It is null on the last one."""

    items: list[_Item]
    next: str | None = None

    @classmethod
    def of(cls, found: Sequence[_Item], limit: int, cursor_of: Callable[[_Item], object]) -> Self:
        """`found` was asked for with one more than `limit`, to see whether a page follows."""
        if len(found) <= limit:
            return cls(items=list(found))
        return cls(items=list(found[:limit]), next=str(cursor_of(found[limit - 1])))
