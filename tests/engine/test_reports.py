"""Sums, windows, views and hand-written SQL.

Scope and filters are applied first, and guarded values stay guarded.
"""

from dataclasses import replace
from datetime import date

import pytest
import sqlalchemy as sa
from sqlalchemy import func
from sqlalchemy.sql.functions import GenericFunction

from exportgate import (
    ALL,
    UNSCOPED,
    AtLeast,
    Batch,
    Contains,
    Date,
    Equals,
    FromDay,
    Group,
    In,
    Integer,
    Parameter,
    Policy,
    Related,
    Scene,
    SetupError,
    Source,
    Text,
    Where,
    given,
    masks,
    sql_rows,
)
from exportgate.web import list_router
from tests.support.site import UNENCRYPTED, ok, refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")

SALES = [
    (1, 1, "FR", 10, date(2024, 1, 1), "13800000005"),
    (2, 2, "FR", 200, date(2024, 1, 2), "13800000004"),
    (3, 1, "FR", 3000, date(2024, 1, 3), "13800000003"),
    (4, 1, "US", 40, date(2024, 1, 4), "13800000002"),
    (5, 2, None, 500, date(2024, 1, 5), "13800000001"),
]
COLUMNS = {
    "id": sa.Integer,
    "rep": sa.Integer,
    "land": sa.Text,
    "total": sa.Integer,
    "day": sa.Date,
    "phone": sa.Text,
}


@pytest.fixture
def sale(db):
    return db.table("sale", COLUMNS, SALES)


@pytest.fixture
def report(db, sale):
    """Declares the scene `r`, by default the totals of each land."""

    def declare(**parts):
        fields = [
            Text("land", "L", sale.c.land),
            Integer("n", "N", func.count()),
            Integer("sum", "S", func.sum(sale.c.total)),
        ]
        usual = {
            "rows": sale,
            "group_by": sale.c.land,
            "scope": {"rep": sale.c.rep},
            "fields": fields,
        }
        return Scene("r", source=db.source(), permission="r", **usual | parts)

    return declare


@pytest.fixture
def listing(report, sale):
    """Declares the scene `r` with one row for each row of `rows`."""

    def declare(*fields, rows=sale, **parts):
        usual = {"rows": rows, "group_by": (), "key": rows.c.id, "scope": {"rep": rows.c.rep}}
        return report(fields=[Text("id", "Id", rows.c.id), *fields], **usual | parts)

    return declare


def member(site, scope, **grants):
    """`ann`, with these field keys for each of her roles."""
    site.host.add("ann", scope, roles=list(grants), permissions=["r"])
    for role, keys in grants.items():
        site.admin.grant(role, "r", keys.split())
    return site.user("ann")


def rows_of(user, filters=None, **members):
    return user.export("r", filters=filters, **members)[1:]


def test_scope_and_filters_apply_before_the_grouping(deploy, report, sale):
    site = deploy(report(filters={"from": FromDay(sale.c.day)}), shard_rows=2)
    ann = member(site, In("rep", [1]), sales="land n sum")
    assert sorted(rows_of(site.admin)) == [["", "1", "500"], ["FR", "3", "3210"], ["US", "1", "40"]]
    assert rows_of(ann) == [["FR", "2", "3010"], ["US", "1", "40"]]
    assert rows_of(ann, {"from": "2024-01-02"}, order=["sum"]) == [
        ["US", "1", "40"],
        ["FR", "1", "3000"],
    ]
    assert ann.submit("r")["row_count"] == 2
    assert rows_of(ann, {"from": "2030-01-01"}) == []


def test_so_do_a_tenant_and_a_related_scope(db, deploy, report, sale):
    team = db.table(
        "team", {"sale": sa.Integer, "dept": sa.Integer}, [(1, 7), (1, 7), (2, 7), (4, 8)]
    )
    site = deploy(
        report(tenant=sale.c.rep, scope={"dept": Related(team.c.dept, team.c.sale == sale.c.id)})
    )
    site.host.add("boss", In("dept", [7]), super_admin=True, tenant=1)
    assert rows_of(site.user("boss")) == [["FR", "1", "10"]]


def test_a_report_pages_as_a_list_and_may_group_by_an_expression_written_twice(
    deploy, report, sale
):
    def names(wanted):
        return {id_: {"name": f"Rep {id_}"} for id_ in wanted.ids}

    fields = [
        Text("letter", "L", func.substr(sale.c.land, 1, 1)),
        Text("rep", "R", Batch(names, by=sale.c.rep)["name"]),
        Integer("share", "S", func.sum(func.sum(sale.c.total)).over(partition_by=sale.c.rep)),
    ]
    scene = report(
        fields=fields,
        group_by=[func.substr(sale.c.land, 1, 1), sale.c.rep],
        order=func.sum(sale.c.total),
    )
    site = deploy(scene, routers=[list_router({"/r": "r"})])
    wanted = [
        ["U", "Rep 1", "3050"],
        ["F", "Rep 2", "700"],
        ["", "Rep 2", "700"],
        ["F", "Rep 1", "3050"],
    ]
    listed, page = [], {"next": ""}
    while page["next"] is not None:
        page = ok(site.admin.get("/r", limit=1, cursor=page["next"]))
        listed += [[item["letter"] or "", item["rep"], item["share"]] for item in page["items"]]
    assert rows_of(site.admin) == listed == wanted


def test_a_sum_is_blank_unless_its_role_reaches_all_the_rows_in_it(deploy, report):
    site = deploy(report())
    ann = member(site, {"sales": In("rep", [1]), "support": ALL}, sales="sum", support="land n")
    assert sorted(rows_of(ann)) == [["", "1", ""], ["FR", "3", ""], ["US", "1", "40"]]


@pytest.mark.parametrize("written", ["as an expression", "as text"])
def test_a_window_takes_no_value_from_rows_where_its_field_is_not_granted(
    deploy, listing, sale, written
):
    running = func.sum(sale.c.total).over(order_by=sale.c.id)
    if written == "as text":
        running = sa.literal_column("sum(total) OVER (ORDER BY id)", sa.Integer)
    site = deploy(listing(Integer("running", "R", running), filters={"rep": Equals(sale.c.rep)}))
    ann = member(site, {"sales": In("rep", [1]), "support": ALL}, sales="running", support="id")
    own = ["10", "", "3010", "3050", ""] if written == "as an expression" else [""] * 5
    assert [row[1] for row in rows_of(ann)] == own
    assert [row[1] for row in rows_of(ann, {"rep": 1})] == ["10", "3010", "3050"]


def test_a_window_gives_no_plain_value_from_a_row_where_it_is_masked(deploy, listing, sale):
    site = deploy(
        listing(
            Text("last", "L", func.lag(sale.c.phone).over(order_by=sale.c.id), mask=masks.PHONE)
        ),
        policy=UNENCRYPTED,
    )
    ann = member(site, {"sales": In("rep", [1]), "support": ALL}, sales="last.full", support="last")
    assert ann.column("r", plain=True) == ["", "", "13800000005", "13800000003", "138****0004"]


def test_a_group_keeps_to_its_rows_when_they_are_sorted_by_a_window(db, deploy, listing, sale):
    tag = db.table(
        "tag", {"sale": sa.Integer, "slot": sa.Integer}, [(1, 1), (1, 2), (1, 3), (2, 1), (5, 1)]
    )
    tags = Group(
        "tags",
        "T",
        rows=tag,
        on=tag.c.sale == sale.c.id,
        slot=tag.c.slot,
        fields=[Text("t", "T", tag.c.sale)],
    )
    peers = Integer("peers", "P", func.count().over(partition_by=sale.c.rep))
    rows = rows_of(deploy(listing(peers, tags), shard_rows=2).admin, order=["peers"])
    assert ["".join(row) for row in rows] == ["222", "525", "13111", "33", "43"]


def summed(sale):
    return (
        sa.select(
            sale.c.land, func.max(sale.c.rep).label("rep"), func.sum(sale.c.total).label("total")
        )
        .group_by(sale.c.land)
        .subquery()
    )


def ranked(sale, *partition):
    place = func.rank().over(partition_by=partition or None, order_by=sale.c.total).label("place")
    return sa.select(sa.select(sale, place).subquery()).subquery()


def on(rows, key, shown, **parts):
    return {
        "rows": rows,
        "group_by": (),
        "key": rows.c[key],
        "fields": [Integer("x", "X", rows.c[shown])],
        **parts,
    }


def masked_phone(sale):
    return Text("a", "A", func.min(sale.c.phone), mask=masks.PHONE)


def highest_phone(sale, other):
    return sa.select(func.max(other.c.phone)).where(other.c.land == sale.c.land).scalar_subquery()


WRONG = {
    "bare column": (
        lambda s: {"fields": [Text("x", "X", s.c.phone)]},
        "sale.phone, which is not in `group_by`",
    ),
    "bare column in a window": (
        lambda s: {"fields": [Integer("x", "X", func.sum(s.c.total).over())]},
        "not in `group_by`",
    ),
    "bare order": (lambda s: {"order": s.c.day.desc()}, "`order` uses sale.day"),
    "sum without grouping": (lambda s: {"group_by": (), "key": s.c.id}, "no `group_by`"),
    "filter on a sum": (
        lambda s: {"filters": {"min": AtLeast(func.sum(s.c.total))}},
        "'min' uses a sum",
    ),
    "scope on a sum": (lambda s: {"scope": {"rep": func.max(s.c.rep)}}, "'rep' uses a sum"),
    "scope after a subquery's sum": (
        lambda s: on(rows := summed(s), "land", "total", scope={"rep": rows.c.rep}),
        "scope 'rep' would apply after",
    ),
    "tenant after a subquery's sum": (
        lambda s: on(rows := summed(s), "land", "total", scope=UNSCOPED, tenant=rows.c.rep),
        "`tenant` would apply after",
    ),
    "filter after a subquery's sum": (
        lambda s: on(
            rows := summed(s), "land", "total", scope=UNSCOPED, filters={"rep": Equals(rows.c.rep)}
        ),
        "filter 'rep' would apply after",
    ),
    "scope after a subquery's window": (
        lambda s: on(rows := ranked(s), "id", "place", scope={"rep": rows.c.rep}),
        "scope 'rep' would apply after",
    ),
    "sum over a masked field": (
        lambda s: {
            "fields": [
                Text("a", "A", func.min(s.c.phone), mask=masks.PHONE),
                Text("b", "B", func.max(s.c.phone)),
            ]
        },
        "'b' is a sum.*'a'. Give it a mask",
    ),
    "window over a sensitive field": (
        lambda s: {
            "group_by": (),
            "key": s.c.id,
            "fields": [
                Integer("a", "A", s.c.total, sensitive=True),
                Integer("b", "B", func.sum(s.c.total).over()),
            ],
        },
        "'b' is a sum.*sensitive=True",
    ),
    "scope on a subquery's bare column": (
        lambda s: on(
            rows := sa.select(s.c.land, s.c.rep, func.sum(s.c.total).label("total"))
            .group_by(s.c.land)
            .subquery(),
            "land",
            "total",
            scope={"rep": rows.c.rep},
        ),
        "scope 'rep' would apply after",
    ),
    "grand total in a subquery": (
        lambda s: {
            "fields": [Integer("x", "X", sa.select(func.sum(s.alias().c.total)).scalar_subquery())]
        },
        "scope does not reach",
    ),
    "order by a name": (lambda s: {"order": sa.desc("sum")}, "names a column as text"),
    "sum that is labelled count": (
        lambda s: {"fields": [masked_phone(s), Text("b", "B", func.max(s.c.phone).label("count"))]},
        "'b' is a sum.*a mask",
    ),
    "count of one guess": (
        lambda s: {
            "fields": [masked_phone(s), Text("b", "B", func.count(func.nullif(s.c.phone, "1")))]
        },
        "'b' is a sum.*a mask",
    ),
    "sum over a masked field in a subquery": (
        lambda s: {"fields": [masked_phone(s), Text("b", "B", highest_phone(s, s.alias()))]},
        "'b' is a sum.*a mask",
    ),
    "parameter that nothing uses": (
        lambda s: {"filters": {"x": Parameter(int)}},
        "`rows` does not use",
    ),
}


@pytest.mark.backends("sqlite")
@pytest.mark.parametrize("case", WRONG)
def test_a_report_that_could_be_wrong_or_leak_is_refused(deploy, report, sale, case):
    parts, message = WRONG[case]
    with pytest.raises(SetupError, match=f"Scene 'r': .*{message}"):
        deploy(report(**parts(sale)))


def test_a_subquery_may_sum_first_where_that_gives_the_same(deploy, report, listing, sale):
    rows = ranked(sale, sale.c.rep)
    ann = member(
        deploy(report(**on(rows, "id", "place", scope={"rep": rows.c.rep}))),
        In("rep", [2]),
        sales="x",
    )
    assert rows_of(ann) == [["1"], ["2"]]
    lands = summed(sale)
    parts = {
        "rows": sale.join(lands, lands.c.land == sale.c.land),
        "filters": {"big": AtLeast(lands.c.total)},
    }
    joined = report(group_by=(), key=sale.c.id, fields=[Integer("x", "X", lands.c.total)], **parts)
    assert rows_of(deploy(joined).admin, {"big": 100}) == [["3210"]] * 3


@pytest.mark.parametrize("kind", ["view", "view of a view", "text"])
def test_sql_that_hides_its_grouping_must_say_what_it_groups_by(db, deploy, report, sale, kind):
    sql = (
        "SELECT land, rep, sum(total) AS total FROM sale WHERE land IS NOT NULL GROUP BY land, rep"
    )
    db.execute(f"CREATE VIEW by_rep AS {sql}")
    db.execute("CREATE VIEW again AS SELECT * FROM by_rep")
    rows = sql_rows(sql, columns={"land": sa.Text, "rep": sa.Integer, "total": sa.Integer})
    if kind != "text":
        (rows,) = db.source().tables("by_rep" if kind == "view" else "again")
    parts = {"rows": rows, "group_by": rows.c.land, "scope": {"rep": rows.c.rep}}
    parts["fields"] = [Text("land", "L", rows.c.land), Integer("sum", "S", func.sum(rows.c.total))]
    with pytest.raises(SetupError, match=r"scope 'rep' is on a view.*rows_grouped_by"):
        deploy(report(**parts))
    ann = member(
        deploy(report(**parts, rows_grouped_by=rows.c.rep)), In("rep", [1]), sales="land sum"
    )
    assert rows_of(ann) == [["FR", "3010"], ["US", "40"]]


HIDDEN_SUMS = [
    "SELECT min(id) AS id, min(rep) AS rep FROM sale",
    "SELECT * FROM (SELECT min(id) AS id, min(rep) AS rep FROM sale) AS one",
    "SELECT id, rep, sum(total) -- it's running\n over (order by id) AS x FROM sale",
    "SELECT id, rep FROM sale group /* why not */ by id, rep",
    'SELECT * FROM "Sales by land"',
]


def test_sums_are_found_however_the_text_is_written(db, deploy, listing):
    def scene(sql):
        rows = sql_rows(
            sql.replace('"', "`") if db.is_mariadb else sql,
            columns={"id": sa.Integer, "rep": sa.Integer},
        )
        return listing(rows=rows, key=[rows.c.id, rows.c.rep])

    name = "`Sales by land`" if db.is_mariadb else '"Sales by land"'
    db.execute(
        f"CREATE VIEW {name} AS SELECT min(id) AS id, min(rep) AS rep FROM sale GROUP BY land"
    )
    scenes = list(map(scene, HIDDEN_SUMS))
    if db.is_postgresql:
        db.execute(
            "CREATE FUNCTION f() RETURNS TABLE (id int, rep int)"
            f" AS 'SELECT * FROM {name}' LANGUAGE sql"
        )
        called = func.f().table_valued(sa.column("id", sa.Integer), sa.column("rep", sa.Integer))
        scenes += [scene("SELECT * FROM f()"), listing(rows=called)]
    for wrong in scenes:
        with pytest.raises(SetupError, match="rows_grouped_by"):
            deploy(wrong)
    fine = (
        "SELECT id, rep, 'sum(x) over' AS a, (SELECT count(*) FROM sale) AS n FROM sale"
        " -- no group by here"
    )
    assert len(rows_of(deploy(scene(fine)).admin)) == 5


@pytest.mark.backends("mariadb")
def test_a_view_whose_definition_is_not_shown_may_group(db, deploy, listing, sale, mariadb):
    db.execute("CREATE VIEW plain AS SELECT * FROM sale")
    mariadb.execute("CREATE USER IF NOT EXISTS reader@localhost")
    mariadb.execute(f"GRANT SELECT ON {db.engine.url.database}.* TO reader@localhost")
    (view,) = db.source().tables("plain")
    scene = replace(listing(rows=view), source=Source(db.url.replace("root@", "reader@")))
    with pytest.raises(SetupError, match="rows_grouped_by"):
        deploy(scene)
    assert len(rows_of(deploy(replace(scene, rows_grouped_by=view.c.rep)).admin)) == 5


def test_counts_need_no_guard_and_a_blank_group_has_no_place_among_the_others(deploy, report, sale):
    phones = Integer("n", "N", func.count(sa.distinct(sale.c.phone)).label("phones"))
    fields = [
        Integer("total", "T", sale.c.total),
        phones,
        masked_phone(sale),
        Integer("k", "K", sa.literal(7)),
    ]
    site = deploy(report(group_by=sale.c.total, fields=fields))
    ann = member(site, {"sales": In("rep", [1]), "support": ALL}, sales="total", support="n k")
    for order in (None, ["k"]):
        totals = [row[0] for row in rows_of(ann, order=order)]
        assert totals in (["10", "40", "3000", "", ""], ["", "", "10", "40", "3000"])


@pytest.mark.backends("postgresql")
def test_months_in_the_deployments_zone_and_an_aggregate_of_ones_own(db, deploy, report):
    class product(GenericFunction):  # noqa: N801
        inherit_cache = is_aggregate = True

    db.execute("CREATE AGGREGATE product(int) (sfunc = int4mul, stype = int)")
    times = [(2, "2024-01-31 15:00Z"), (3, "2024-01-31 17:00Z"), (5, "2024-02-02 00:00Z")]
    paid = db.table("paid", {"n": sa.Integer, "at": sa.DateTime(timezone=True)}, times)

    def by(month):
        fields = [Date("month", "M", month), Integer("n", "N", product(paid.c.n))]
        return report(rows=paid, group_by=month, scope=UNSCOPED, fields=fields)

    zone = given(lambda context: context.timezone.key, sa.Text)
    site = deploy(
        by(func.date_trunc("month", func.timezone(zone, paid.c.at))), timezone="Asia/Shanghai"
    )
    assert rows_of(site.admin) == [["2024-01-01", "2"], ["2024-02-01", "15"]]
    with pytest.raises(SetupError, match="'month' is a time, whose day depends on the zone"):
        deploy(by(func.date_trunc("month", paid.c.at)))


def test_pages_lose_no_row_whose_text_differs_only_far_from_its_start(db, deploy, listing, report):
    texts = [(n, 1, "x" * 2000 + letter) for n, letter in enumerate("cab")]
    long = db.table("long_text", {"id": sa.Integer, "rep": sa.Integer, "v": sa.Text}, texts)
    grouped = report(
        rows=long, group_by=long.c.v, scope=UNSCOPED, fields=[Text("n", "N", func.min(long.c.id))]
    )
    for scene in (listing(Text("n", "N", long.c.id), rows=long, order=long.c.v), grouped):
        site = deploy(scene, routers=[list_router({"/r": "r"})])
        listed, page = [], {"next": ""}
        while page["next"] is not None:
            page = ok(site.admin.get("/r", limit=1, cursor=page["next"]))
            listed += [item["n"] for item in page["items"]]
        assert (listed, len(listed)) == (site.admin.column("r"), 3)


def test_hand_written_sql_takes_named_parameters_as_values_only(deploy, report):
    since, land = Parameter(date), Parameter(str, default=None)
    rows = sql_rows(
        """SELECT id, rep, day, :who AS who FROM sale
        WHERE day >= :since AND (:land IS NULL OR land = :land)
            AND total < :most AND phone LIKE '138%' -- all of them
        ;""",
        columns={"id": sa.Integer, "rep": sa.Integer, "day": sa.Date, "who": sa.Text},
        parameters={
            "since": since,
            "land": land,
            "most": 1000,
            "who": given(lambda c: c.viewer.id, sa.String),
        },
    )
    fields = [Date("day", "D", rows.c.day), Text("who", "W", rows.c.who)]
    parts = {
        "rows": rows,
        "group_by": (),
        "key": rows.c.id,
        "scope": {"rep": rows.c.rep},
        "fields": fields,
    }
    site = deploy(
        report(**parts, filters={"from": since, "land": land}), routers=[list_router({"/r": "r"})]
    )
    ann = member(site, In("rep", [1]), sales="day who")
    assert rows_of(ann, {"from": "2024/1/1"}) == [["2024-01-01", "ann"], ["2024-01-04", "ann"]]
    assert rows_of(site.admin, {"from": "2024-01-02", "land": "FR"}) == [["2024-01-02", "1"]]
    assert rows_of(ann, {"from": "2024-01-01", "land": "' OR 1=1 -- %s :most"}) == []
    assert ok(ann.get("/r", **{"from": "2024-01-02"}))["total"] == 1
    assert "'from'" in refused(ann.request("r"), 422, "filter_required")["detail"]
    assert [one["required"] for one in ok(ann.get("/export-scenes"))["items"][0]["filters"]] == [
        True,
        False,
    ]
    with pytest.raises(SetupError, match="not among the scene's filters"):
        deploy(report(**parts, filters={"from": since}))


@pytest.mark.backends("sqlite")
def test_small_exports_through_a_parameter_add_up_to_a_step_up(deploy, listing):
    wanted = Parameter(int)
    rows = sql_rows("SELECT * FROM sale WHERE id = :id", columns=COLUMNS, parameters={"id": wanted})
    site = deploy(listing(rows=rows, filters={"id": wanted}), policy=Policy(full_rows=2))
    assert [site.admin.request("r", filters={"id": id_}).status_code for id_ in (1, 2, 3)] == [
        202,
        202,
        403,
    ]


@pytest.fixture(params=["text", "sqlalchemy text", "view"])
def hidden_copy(request, db, sale):
    """Rows in which `contact` is a copy of `phone`, which only the database knows."""
    sql = "SELECT id, rep, land, phone, phone AS contact FROM sale"
    columns = {
        "id": sa.Integer,
        "rep": sa.Integer,
        "land": sa.Text,
        "phone": sa.Text,
        "contact": sa.Text,
    }
    if request.param == "view":
        db.execute(f"CREATE VIEW copied AS {sql}")
        return sa.Table(
            "copied", sa.MetaData(), *(sa.Column(*column) for column in columns.items())
        )
    return (
        sql_rows(sql, columns=columns)
        if request.param == "text"
        else sa.text(sql).columns(**columns).subquery()
    )


def test_a_filter_on_sql_that_we_cannot_see_through_is_guarded_unless_it_is_declared(
    deploy, listing, sale, hidden_copy
):
    rows = hidden_copy
    filters = {"contact": Contains(rows.c.contact), "land": Equals(rows.c.land, reveals=[])}
    filters["text"] = Where(str, lambda value, _: sa.text("contact = :v").bindparams(v=value))
    site = deploy(
        listing(Text("phone", "P", rows.c.phone, mask=masks.PHONE), rows=rows, filters=filters)
    )
    ann = member(site, ALL, sales="id phone")
    for name in ("contact", "text"):
        refused(ann.request("r", filters={name: "0005"}), 403, "filter_forbidden")
    assert rows_of(ann, {"land": "US"}) == [["4", "138****0002"]]
    assert rows_of(site.admin, {"contact": "0005"}) == [["1", "138****0005"]]

    # The mask is on the table itself, and only the filter goes through the hidden SQL.
    through = Where(
        str, lambda value, _: sale.c.id.in_(sa.select(rows.c.id).where(rows.c.contact == value))
    )
    site = deploy(
        listing(Text("phone", "P", sale.c.phone, mask=masks.PHONE), filters={"is": through}),
        host=site.host,
    )
    refused(site.user("ann").request("r", filters={"is": "13800000005"}), 403, "filter_forbidden")


@pytest.mark.backends("sqlite")
def test_so_is_an_order_or_a_sum(deploy, listing, hidden_copy):
    rows = hidden_copy
    phone = Text("phone", "P", rows.c.phone, mask=masks.PHONE)
    with pytest.raises(SetupError, match="`order` may reveal the guarded field 'phone'"):
        deploy(listing(phone, rows=rows, order=rows.c.contact))
    with pytest.raises(SetupError, match=r"'top' is a sum.*reveals=\[\]"):
        deploy(listing(phone, Text("top", "T", func.max(rows.c.contact).over()), rows=rows))
    site = deploy(
        listing(phone, Text("top", "T", func.max(rows.c.land).over(), reveals=[]), rows=rows)
    )
    assert rows_of(member(site, ALL, sales="top"))[0] == ["US"]


@pytest.mark.backends("sqlite")
def test_a_parameter_and_a_generated_column_are_guarded_too(db, deploy, listing):
    part = Parameter(str)
    rows = sql_rows(
        "SELECT * FROM sale WHERE phone LIKE :part", columns=COLUMNS, parameters={"part": part}
    )
    site = deploy(
        listing(
            Text("phone", "P", rows.c.phone, mask=masks.PHONE), rows=rows, filters={"part": part}
        )
    )
    refused(
        member(site, ALL, sales="phone").request("r", filters={"part": "%5"}),
        403,
        "filter_forbidden",
    )

    db.execute(
        "CREATE TABLE t (id int, rep int, phone text,"
        " middle text GENERATED ALWAYS AS (substr(phone, 4, 4)))"
    )
    (t,) = db.source().tables("t")
    scene = listing(
        Text("phone", "P", t.c.phone, mask=masks.PHONE),
        rows=t,
        filters={"part": Equals(t.c.middle)},
    )
    refused(
        deploy(scene, host=site.host).user("ann").request("r", filters={"part": "0"}),
        403,
        "filter_forbidden",
    )
