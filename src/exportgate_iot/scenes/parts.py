"""Declarations that recur in the platform's scenes."""

from typing import Any

import sqlalchemy as sa

from exportgate import Choice, Equals, Filter, FromDay, Ids, Money, ToDay, given
from exportgate_iot.accounts.identity import is_staff
from exportgate_iot.constants import IntCode, TextCode, labels
from exportgate_iot.tables.trade import order_item

Expression = sa.ColumnElement[Any]
Codes = type[IntCode] | type[TextCode]

for_staff = given(lambda context: is_staff(context.viewer), sa.Boolean)
_own_shops = given(lambda context: context.viewer.attributes.get("shop_ids"), sa.BigInteger)

_NAME_MISSING = "（套餐名称缺失）"


def yuan(key: str, label: str, fen: Expression) -> Money:
    return Money(key, label, fen, cents=True)


def named(key: str, label: str, code: Expression, codes: Codes) -> Choice:
    return Choice(key, label, code, labels(codes))


def one_of(label: str, code: Expression, codes: Codes) -> Equals:
    return Equals(code, label=label, choices=labels(codes))


def by_id_and_shop(row_id: Expression, shop_id: Expression) -> dict[str, Filter]:
    return {"ids": Ids(row_id, label="ID"), "shop_id": Equals(shop_id, label="店铺 ID")}


def between_days(name: str, label: str, time: Expression) -> dict[str, Filter]:
    return {
        f"{name}_from": FromDay(time, label=f"{label}起"),
        f"{name}_to": ToDay(time, label=f"{label}止"),
    }


def not_below_zero(amount: Expression) -> Expression:
    return sa.case((amount < 0, 0), else_=amount)


def is_viewers(shop_id: Expression) -> Expression:
    """For an asset that is only bound to the row. It may have moved to a shop that the viewer does not have."""
    return for_staff | shop_id.in_(_own_shops)


def package_names(order_id: Expression, fallback: Expression | None = None) -> Expression:
    """The names that an order's items had at purchase, never the packages' present ones.

    An old item may lack its name. It is not left out: `fallback` stands for it, or else a word that says so.
    If no item has a name, the value is `fallback` alone.
    """
    saved = sa.func.nullif(order_item.c.package_name, "")
    items = (
        sa.select(saved.label("name"))
        .where(order_item.c.order_id == order_id)
        .order_by(order_item.c.id)
    )
    names = items.correlate_except(order_item).subquery()
    stand_ins = (
        [_NAME_MISSING] if fallback is None else [sa.func.nullif(fallback, ""), _NAME_MISSING]
    )
    joined = sa.func.aggregate_strings(sa.func.coalesce(names.c.name, *stand_ins), "、")
    of_items = (
        sa.select(sa.case((sa.func.count(names.c.name) > 0, joined)))
        .correlate_except(names)
        .scalar_subquery()
    )
    return of_items if fallback is None else sa.func.coalesce(of_items, fallback)
