"""Under per-role scope: SQL that gives a field's value only in the rows where it is granted.

No value from any other row goes into it either, also through a sum or a window.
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
    """Only the keys that do not hold in every row."""

    def only_where(
        self, keys: Sequence[str], expression: Expression, kept_apart: Sequence[str] = ()
    ) -> Expression:
        """The expression where all these keys are granted, and null elsewhere.

        Windows are also partitioned by whether the keys in `kept_apart` are granted.
        """
        limited = [key for key in keys if key in self.by_key]
        flags = [
            _as_flag(self._granted(key))
            for key in dict.fromkeys([*keys, *kept_apart])
            if key in self.by_key
        ]
        if flags:
            expression = aggregates.partitioned(expression, flags)
        expression = aggregates.with_terms_of(expression, self.scene.group_by)
        return sa.case((self.allow(limited, expression), expression)) if limited else expression

    def allow(self, keys: Sequence[str], expression: Expression | None) -> Expression:
        """Whether the keys are granted for all that goes into the expression, once its windows are partitioned."""
        is_granted = sa.and_(*map(self._granted, keys))
        if expression is not None and aggregates.has_raw_window(expression):
            # We cannot partition a window in SQL text, so it is all rows or none.
            return sa.func.min(_as_flag(is_granted)).over() == _ONE
        return is_granted

    def _granted(self, key: str) -> Expression:
        """A report's row is in the key's scope if all the rows that it sums are."""
        in_scope = within(self.scene, self.by_key[key])
        return sa.func.min(_as_flag(in_scope)) == _ONE if self.scene.group_by else in_scope


def _as_flag(condition: Expression) -> Expression:
    return sa.case((condition, _ONE), else_=_ZERO)
