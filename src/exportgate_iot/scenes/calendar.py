"""Calendar arithmetic in Asia/Shanghai, as SQL for SQLite and for PostgreSQL.

The zone has no daylight saving time, so a day is always 24 hours and the offset is always +8.
"""

from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from exportgate_iot.tables.columns import Instant


class _SqlTemplate(FunctionElement[Any]):
    """A SQL function with a template for each database.

    A template must use each argument once, and in order.
    """

    inherit_cache = True
    templates: ClassVar[dict[str, str]]


@compiles(_SqlTemplate)
def _compile_template(element: _SqlTemplate, compiler: SQLCompiler, **options: Any) -> str:
    arguments = [f"({compiler.process(argument, **options)})" for argument in element.clauses]
    dialect = "sqlite" if compiler.dialect.name == "sqlite" else "postgresql"
    return element.templates[dialect].format(*arguments)


class DaysLater(_SqlTemplate):
    """`DaysLater(time, days)` is the time that many days later."""

    type = Instant()
    inherit_cache = True
    templates: ClassVar = {
        "sqlite": "datetime({}, {} || ' days')",
        "postgresql": "({} + {} * interval '24 hours')",
    }


class EndOfMonths(_SqlTemplate):
    """`EndOfMonths(time, months)` is the last second of the Nth calendar month.

    Month 1 is the month that contains the second after `time`.
    """

    type = Instant()
    inherit_cache = True
    templates: ClassVar = {
        "sqlite": (
            "datetime({}, '+1 second', '+8 hours', 'start of month',"
            " {} || ' months', '-8 hours', '-1 second')"
        ),
        "postgresql": (
            "((date_trunc('month', ({} + interval '1 second') AT TIME ZONE 'Asia/Shanghai')"
            " + {} * interval '1 month') AT TIME ZONE 'Asia/Shanghai' - interval '1 second')"
        ),
    }


class DaysBetween(_SqlTemplate):
    """`DaysBetween(later, earlier)` is the number of days between the dates of two times."""

    type = sa.Integer()
    inherit_cache = True
    templates: ClassVar = {
        "sqlite": (
            "CAST(julianday(date({}, '+8 hours')) - julianday(date({}, '+8 hours')) AS INTEGER)"
        ),
        "postgresql": (
            "(date({} AT TIME ZONE 'Asia/Shanghai') - date({} AT TIME ZONE 'Asia/Shanghai'))"
        ),
    }
