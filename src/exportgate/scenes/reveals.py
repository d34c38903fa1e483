"""Which fields a filter can tell about. Whoever may filter on a value can find it out, one guess at a time."""

from typing import Any

from exportgate.scenes.batches import Loaded
from exportgate.scenes.checks import SAMPLE_CONTEXT
from exportgate.scenes.fields import Field, Group, Single
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import columns_of


def revealed_by(scene: Scene, filter_name: str) -> set[str]:
    """The keys of the fields that read a stored column which the filter reads too, or that it names itself."""
    declared = scene.filters[filter_name]
    read = columns_of(declared.clause(declared.sample(), SAMPLE_CONTEXT, scene.source.dialect))
    keys = columns_of(*scene.key_parts)

    def shows(value: Any) -> set[tuple[str, str]]:
        # Beside other columns, the key's only tie a subquery to its row.
        columns = columns_of(value)
        return columns - keys or columns

    sharing = {field.key for field in scene.fields if any(read & shows(value) for value in _values(field))}
    return sharing | set(declared.reveals)


def _values(field: Field) -> list[Any]:
    if isinstance(field, Group):
        return [value for member in field.fields for value in _values(member)]
    return [field.value] if isinstance(field, Single) and not isinstance(field.value, Loaded) else []
