"""SQL that gives a field's value only in the rows where it is granted, under per-role scope.

No value from any other row goes into it, not even through a sum or a window.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.scenes import aggregates
from exportgate.scenes.query.scope_sql import within
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Expression
from exportgate.scope import Scope

_ONE: Expression = sa.literal_column("1")
_ZERO: Expression = sa.literal_column("0")


@dataclass(frozen=True)
class FieldScopes:
    scene: Scene
    by_key: Mapping[str, Scope]
    """The scope of each key that is not granted in every row."""

    def only_where(
        self, keys: Sequence[str], expression: Expression, kept_apart: Sequence[str] = ()
    ) -> Expression:
        """Return the expression where all these keys are granted, and null elsewhere.

        Windows are also partitioned by whether the keys in `kept_apart` are granted.
        """
        limited = [key for key in keys if key in self.by_key]
        partition_keys = dict.fromkeys([*keys, *kept_apart])
        flags = [_as_flag(self._granted(key)) for key in partition_keys if key in self.by_key]
        if flags:
            expression = aggregates.partitioned(expression, flags)
        expression = aggregates.with_terms_of(expression, self.scene.group_by)
        if not limited:
            return expression
        return sa.case((self.allow(limited, expression), expression))

    def allow(self, keys: Sequence[str], expression: Expression | None) -> Expression:
        """Return the condition that the keys are granted for all that goes into the expression.

        The expression's windows must be partitioned as `only_where` does it.
        """
        is_granted = sa.and_(*map(self._granted, keys))
        if expression is not None and aggregates.has_raw_window(expression):
            # We cannot partition a window in SQL text, so it is all rows or none.
            return sa.func.min(_as_flag(is_granted)).over() == _ONE
        return is_granted

    def _granted(self, key: str) -> Expression:
        in_scope = within(self.scene, self.by_key[key])
        if self.scene.group_by:
            # A report's row is in the key's scope only if all the rows that it sums are.
            return sa.func.min(_as_flag(in_scope)) == _ONE
        return in_scope


def _as_flag(condition: Expression) -> Expression:
    return sa.case((condition, _ONE), else_=_ZERO)
