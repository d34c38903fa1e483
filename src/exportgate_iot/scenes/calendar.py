"""Calendar arithmetic in Asia/Shanghai, which each database spells in its own way. The zone has no summer time."""

from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from exportgate_iot.tables.columns import Instant


class _Spelled(FunctionElement[Any]):
    """Each spelling uses each argument once, and in order."""

    inherit_cache = True
    spellings: ClassVar[dict[str, str]]


@compiles(_Spelled)
def _spell(element: _Spelled, compiler: SQLCompiler, **options: Any) -> str:
    arguments = [f"({compiler.process(argument, **options)})" for argument in element.clauses]
    return element.spellings[
        "sqlite" if compiler.dialect.name == "sqlite" else "postgresql"
    ].format(*arguments)


class DaysLater(_Spelled):
    """(time, days)"""

    type = Instant()
    inherit_cache = True
    spellings: ClassVar = {
        "sqlite": "datetime({}, {} || ' days')",
        "postgresql": "({} + {} * interval '24 hours')",
    }


class EndOfMonths(_Spelled):
    """(time, months): the last second of the Nth month, where the first is that of the second after `time`."""

    type = Instant()
    inherit_cache = True
    spellings: ClassVar = {
        "sqlite": "datetime({}, '+1 second', '+8 hours', 'start of month', {} || ' months', '-8 hours', '-1 second')",
        "postgresql": "((date_trunc('month', ({} + interval '1 second') AT TIME ZONE 'Asia/Shanghai')"
        " + {} * interval '1 month') AT TIME ZONE 'Asia/Shanghai' - interval '1 second')",
    }


class DaysBetween(_Spelled):
    """(later, earlier): the difference of their dates."""

    type = sa.Integer()
    inherit_cache = True
    spellings: ClassVar = {
        "sqlite": "CAST(julianday(date({}, '+8 hours')) - julianday(date({}, '+8 hours')) AS INTEGER)",
        "postgresql": "(date({} AT TIME ZONE 'Asia/Shanghai') - date({} AT TIME ZONE 'Asia/Shanghai'))",
    }
