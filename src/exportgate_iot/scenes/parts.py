"""Fields, filters and SQL that several scenes share."""

from typing import Any

import sqlalchemy as sa

from exportgate import Choice, Equals, Filter, FromDay, Ids, Money, Names, ToDay, given
from exportgate_iot.accounts.identity import is_staff
from exportgate_iot.constants import IntCode, TextCode, labels
from exportgate_iot.tables.people import shop
from exportgate_iot.tables.trade import order_item

Expression = sa.ColumnElement[Any]
Codes = type[IntCode] | type[TextCode]

viewer_is_staff = given(lambda context: is_staff(context.viewer), sa.Boolean)
_own_shops = given(lambda context: context.viewer.attributes.get("shop_ids"), sa.BigInteger)

_NAME_MISSING = "（套餐名称缺失）"


def yuan(key: str, label: str, fen: Expression) -> Money:
    """A field that is stored in fen and shown in yuan."""
    return Money(key, label, fen, cents=True)


def named(key: str, label: str, code: Expression, codes: Codes) -> Choice:
    """A field that shows the label of a stored code."""
    return Choice(key, label, code, labels(codes))


def one_of(label: str, code: Expression, codes: Codes) -> Equals:
    """A filter on a stored code, with the labels as its choices."""
    return Equals(code, label=label, choices=labels(codes))


def by_name(label: str, foreign_id: Expression, table: sa.Table) -> Equals:
    """A filter on an id of the table, which people pick by name.

    The filter's own label is in the scene's digest, so it stays. Forms show that of the names.
    """
    names = Names(table.c.id, table.c.name, label=label)
    return Equals(foreign_id, label=f"{label} ID", names=names)


def by_id_and_shop(row_id: Expression, shop_id: Expression) -> dict[str, Filter]:
    return {"ids": Ids(row_id, label="ID"), "shop_id": by_name("店铺", shop_id, shop)}


def between_days(name: str, label: str, time: Expression) -> dict[str, Filter]:
    return {
        f"{name}_from": FromDay(time, label=f"{label}起"),
        f"{name}_to": ToDay(time, label=f"{label}止"),
    }


def not_below_zero(amount: Expression) -> Expression:
    return sa.case((amount < 0, 0), else_=amount)


def viewer_has_shop(shop_id: Expression) -> Expression:
    """Condition: the viewer may see this shop's assets.

    Use it for an asset that is only bound to the row. The scene's scope does not cover that asset,
    and it may have moved to another shop.
    """
    return viewer_is_staff | shop_id.in_(_own_shops)


def package_names(order_id: Expression, fallback: Expression | None = None) -> Expression:
    """Join the package names that an order's items had at purchase, never their present names.

    An old item may have no name. It is not left out: it shows as `fallback`, or else as a text
    that says the name is missing. If no item has a name, the value is `fallback` alone.
    """
    saved = sa.func.nullif(order_item.c.package_name, "")
    items = (
        sa.select(saved.label("name"))
        .where(order_item.c.order_id == order_id)
        .order_by(order_item.c.id)
    )
    names = items.correlate_except(order_item).subquery()
    name_choices: list[Expression | str] = [names.c.name]
    if fallback is not None:
        name_choices.append(sa.func.nullif(fallback, ""))
    name = sa.func.coalesce(*name_choices, _NAME_MISSING)
    joined = sa.func.aggregate_strings(name, "、")
    any_is_named = sa.func.count(names.c.name) > 0
    of_items = sa.select(sa.case((any_is_named, joined))).correlate_except(names).scalar_subquery()
    if fallback is None:
        return of_items
    return sa.func.coalesce(of_items, fallback)
