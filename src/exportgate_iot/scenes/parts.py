"""Declarations that recur in the platform's scenes."""

from typing import Any

import sqlalchemy as sa

from exportgate import Choice, Equals, Filter, FromDay, Ids, Money, ToDay
from exportgate_iot.constants import IntCode, TextCode, labels
from exportgate_iot.tables.trade import order_item

Expression = sa.ColumnElement[Any]
Codes = type[IntCode] | type[TextCode]


def yuan(key: str, label: str, fen: Expression) -> Money:
    return Money(key, label, fen, cents=True)


def named(key: str, label: str, code: Expression, codes: Codes) -> Choice:
    return Choice(key, label, code, labels(codes))


def one_of(label: str, code: Expression, codes: Codes) -> Equals:
    return Equals(code, label=label, choices=labels(codes))


def by_id_and_shop(row_id: Expression, shop_id: Expression) -> dict[str, Filter]:
    return {"ids": Ids(row_id, label="ID"), "shop_id": Equals(shop_id, label="店铺 ID")}


def between_days(name: str, label: str, time: Expression) -> dict[str, Filter]:
    return {f"{name}_from": FromDay(time, label=f"{label}起"), f"{name}_to": ToDay(time, label=f"{label}止")}


def not_below_zero(amount: Expression) -> Expression:
    return sa.case((amount < 0, 0), else_=amount)


def package_names(order_id: Expression) -> Expression:
    """The names that an order's items had at purchase, never the packages' present ones."""
    names = sa.select(order_item.c.package_name).where(
        order_item.c.order_id == order_id, order_item.c.package_name != ""
    )
    in_order = names.order_by(order_item.c.id).correlate_except(order_item).subquery()
    return sa.select(sa.func.aggregate_strings(in_order.c.package_name, "、")).scalar_subquery()
