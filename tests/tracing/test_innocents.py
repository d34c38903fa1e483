"""Data that has nothing to do with us names nobody. Real rows still do, however they surface."""

import json
import random
from calendar import month_name
from datetime import date, datetime, timedelta
from string import ascii_lowercase

import pytest
import sqlalchemy as sa

from exportgate import UNSCOPED, AtMost, Integer, Scene, Text
from tests.support.files import read_csv
from tests.support.site import ok
from tests.tracing.test_inquiries import inquire, named, resaved

pytestmark = [pytest.mark.slow, pytest.mark.backends("sqlite")]

SYLLABLES = ["an", "bel", "cor", "dun", "el", "far", "gil", "hov", "is", "jun", "kar", "lom"]


def sample_rows():
    chance = random.Random(1)

    def word():
        return "".join(chance.choices(SYLLABLES, k=3)).title()

    phones = chance.sample(range(13_000_000_000, 19_000_000_000), 300)
    limits = random.Random(3).sample(range(100_000, 999_999), 300)
    return [
        (n, f"{word()} {word()}", word(), str(phones[n - 1]), n % 7, limits[n - 1])
        for n in range(1, 301)
    ]


ROWS = sample_rows()


@pytest.fixture
def site(db, deploy):
    """Customers with the ids 1 to 300. Ann gets everything but the phones, which bob gets."""
    columns = {"id": sa.Integer, "name": sa.Text, "town": sa.Text, "phone": sa.Text}
    table = db.table("customer", columns | {"orders": sa.Integer, "limit_": sa.Integer}, ROWS)
    fields = [
        Text("id", "Id", table.c.id, identifying=True),
        Text("name", "Name", table.c.name),
        Text("town", "Town", table.c.town),
        Text("phone", "Phone", table.c.phone, identifying=True),
        Integer("orders", "Orders", table.c.orders),
        Integer("limit", "Limit", table.c.limit_, sensitive=True),
    ]
    parts = {"rows": table, "key": table.c.id, "filters": {"max": AtMost(table.c.id)}}
    site = deploy(Scene("c", source=db.source(), scope=UNSCOPED, fields=fields, **parts))
    site.admin.grant("sales", "c", ["id", "name", "town", "orders", "limit"])
    site.admin.grant("support", "c", ["id", "phone"])
    site.host.add("ann", roles=["sales"], permissions=["export:c"])
    site.host.add("bob", roles=["support"], permissions=["export:c"])
    site.task_of = {}
    for name, login, most in [("all", "ann", 300), ("few", "ann", 20), ("phones", "bob", 300)]:
        task = site.user(login).submit("c", filters={"max": most})
        site.user(login).download(task)
        site.task_of[name] = task["id"]
    return site


def strangers():
    chance = random.Random(2)
    yield "a,b,c\n1,2,3"
    yield "1. eggs\n2. milk\n3. bread\n4. apples"
    yield "I have 3 cats"
    yield "\n".join(map(str, range(1, 2000)))
    yield resaved([n, n % 7, chance.choice(["yes", "no"]), "2024-01-05"] for n in range(1, 301))
    yield resaved([n, f"user{n}", "London", chance.randrange(10**11)] for n in range(1, 301))
    yield resaved([chance.randrange(300) for _ in range(12)] for _ in range(500))
    yield resaved([n + 1, name, town] for n, name, town, *_ in ROWS[:40])
    yield json.dumps([{"id": n, "price": n * 0.99, "title": f"Item {n}"} for n in range(1, 99)])


def test_unrelated_data_names_nobody(site):
    for text in strangers():
        assert named(site, text=text) == ("no_match", []), text[:80]


def test_small_ids_count_when_their_other_cells_agree(site):
    task_of = site.task_of
    rows = [[town, n, name] for n, name, town, *_ in ROWS]
    assert named(site, text=resaved(rows[4:6])) == ("candidates", [task_of["few"], task_of["all"]])
    assert named(site, text=resaved(rows[100:103])) == ("candidates", [task_of["all"]])
    answer = ok(inquire(site, text=resaved(rows[10:50])))
    explained = [
        (
            match["task_id"],
            match["evidence"][0]["explained_rows"],
            match["evidence"][0]["tried_rows"],
        )
        for match in answer["matches"]
    ]
    assert explained == [(task_of["all"], 40, 40), (task_of["few"], 10, 40)]


def test_an_inquiry_cannot_confirm_a_sensitive_value(site):
    assert named(site, text=resaved([row[0], row[5]] for row in ROWS[::7])) == ("no_match", [])


def test_phone_numbers_are_enough_without_the_ids(site):
    phone = ROWS[8][3]
    for text in [
        "\n".join(row[3] for row in ROWS[50:60]),
        f"{phone}\n",
        f"+86 {phone[:3]} {phone[3:7]} {phone[7:]},call back\n+86 {ROWS[9][3]},no answer",
    ]:
        assert named(site, text=text) == ("candidates", [site.task_of["phones"]]), text


def test_values_are_found_in_whatever_text_holds_them(site):
    rows = [(n, name, town) for n, name, town, *_ in ROWS[30:36]]
    for text in [
        json.dumps({"data": [{"id": n, "name": name, "town": town} for n, name, town in rows]}),
        "".join(f"<tr><td>{n}</td><td>{name}</td><td>{town}</td></tr>" for n, name, town in rows),
        "\n".join(f"INSERT INTO t VALUES ({n}, '{name}', '{town}');" for n, name, town in rows),
        "\n".join(f"{k:4}  {n},{name},{town}" for k, (n, name, town) in enumerate(rows, 1)),
    ]:
        assert named(site, text=text) == ("candidates", [site.task_of["all"]]), text
    chat = f"[10:32] 小王：客户电话{ROWS[3][3]}，还有{ROWS[77][3]}。"
    assert named(site, text=chat) == ("candidates", [site.task_of["phones"]])


def test_a_csv_without_any_identifying_value_is_marked_by_its_whole_rows(site):
    site.admin.grant("sales", "c", ["orders", "limit"])
    _, task = (site.user("ann").submit("c") for _ in range(2))
    content = site.user("ann").download(task)
    assert site.user("ann").task(task)["marks"]["layers"] == ["quoting"]
    lines = content.splitlines()[20:60]
    assert named(site, b"\n".join(lines)) == ("marked", [task["id"]])
    swapped = [b",".join(line.split(b",")[::-1]) for line in reversed(lines)]
    assert named(site, b"\n".join(swapped)) == ("marked", [task["id"]])
    assert named(site, text=resaved(read_csv(content))) == ("no_match", [])


def scene_of(db, name, rows, id_type=sa.Integer):
    """The rows' first column is their id, and the others are texts."""
    texts = dict.fromkeys(ascii_lowercase[: len(rows[0]) - 1], sa.Text)
    table = db.table(name, {"id": id_type} | texts, rows)
    fields = [Text(one.key, one.key, one, identifying=one.key == "id") for one in table.c]
    parts = {"rows": table, "key": table.c.id, "fields": fields}
    return Scene(name, source=db.source(), scope=UNSCOPED, **parts)


def test_what_many_tables_share_names_nobody(db, deploy):
    chance = random.Random(3)
    countries = ["United States"] * 14 + ["United Kingdom", "Canada", "Mexico"] * 2
    days = [str(date(2024, 1, 1) + timedelta(n)) for n in range(366)]
    tables = {
        "members": [(row[0], row[1], chance.choice(countries), "Active") for row in ROWS],
        "branches": [(n, month_name[n], ROWS[n][1], ROWS[n][2]) for n in range(1, 13)],
        "takings": [(n, day, chance.randrange(10**6), "") for n, day in enumerate(days, 1)],
    }
    site = deploy(*(scene_of(db, name, rows) for name, rows in tables.items()))
    task_ids = {name: site.admin.finish(site.admin.submit(name))["id"] for name in tables}

    for rows in [
        [(1, "tea", "United States"), (2, "rice", "United States"), (3, "soap", "United States")],
        *(
            [(n, chance.choice(countries), "Active") for n in range(1, size)]
            for size in (6, 21, 99)
        ),
        [(n, month_name[n]) for n in range(1, 13)],
        [(n, month_name[n], chance.randrange(999)) for n in range(1, 13)],
        [(n, day, chance.randrange(300) / 10) for n, day in enumerate(days, 1)],
        list(enumerate(days, 1)),
    ]:
        assert named(site, text=resaved(rows)) == ("no_match", []), rows[:3]
    for name, rows in tables.items():
        assert named(site, text=resaved(rows[3:7])) == ("candidates", [task_ids[name]])


def test_the_export_that_explains_more_of_each_row_comes_first(site):
    site.admin.grant("sales", "c", ["id", "name", "town", "phone"])
    whole = site.user("ann").finish(site.user("ann").submit("c"))
    _, task_ids = named(site, text=resaved(row[:4] for row in ROWS[:10]))
    assert (task_ids[0], set(task_ids[1:])) == (whole["id"], set(site.task_of.values()))


@pytest.fixture
def orders(db, deploy):
    """An export of one customer's orders, with more columns than the ledger pairs with an id."""
    chance = random.Random(4)

    def order(n):
        codes = [str(chance.randrange(10**6, 10**7)) for _ in range(5)]
        return [n, "Anna Rossi", f"{chance.randrange(100, 200)}.99", *codes, chance.randrange(999)]

    rows = [order(n) for n in range(1, 1001)]
    site = deploy(scene_of(db, "sales", rows))
    return site, site.admin.finish(site.admin.submit("sales"))["id"], rows


def test_a_further_true_column_does_not_lose_the_export(orders):
    site, task_id, rows = orders
    for columns in [(0, 2), (0, 1, 2), (0, 1, 2, 8), (0, 1, 7, 8)]:
        leak = resaved([row[column] for column in columns] for row in rows[100:200:10])
        assert named(site, text=leak) == ("candidates", [task_id]), columns


def test_a_shop_with_the_same_prices_is_not_named(orders):
    site, _, _ = orders
    chance = random.Random(5)
    leak = [(n, "Ben Clark", f"{chance.randrange(100, 200)}.99") for n in range(1, 1001)]
    assert named(site, text=resaved(leak)) == ("no_match", [])
    assert named(site, text=resaved(row[::2] for row in leak)) == ("no_match", [])


def test_one_line_is_one_row(orders):
    site, _, rows = orders
    line = f"{rows[6][0]},{rows[6][3]},{rows[6][4]},2栋304"
    (match,) = ok(inquire(site, text=line))["matches"]
    assert (match["evidence"][0]["explained_rows"], match["evidence"][0]["tried_rows"]) == (1, 1)


def catalogue_sales(seed, count):
    """Every shop has the same 40 products. All cells but the id follow from two random choices."""
    chance = random.Random(seed)
    rows = []
    for n in range(1, count + 1):
        product, quantity = chance.randrange(40), chance.randint(1, 5)
        price = 1_099 + 373 * product
        sums = [price, price * quantity, price * quantity // 5, price * quantity * 6 // 5]
        rows.append([n, f"P-{product * 211:04}", *(f"{cents / 100:.2f}" for cents in sums)])
    return rows


def test_a_shared_catalogue_names_nobody_but_the_same_sales_do(db, deploy):
    rows = catalogue_sales(seed=0, count=2000)
    site = deploy(scene_of(db, "sales", rows))
    task_id = site.admin.finish(site.admin.submit("sales"))["id"]

    for leak in [catalogue_sales(1, 300), catalogue_sales(2, 2000), rows[6:7]]:
        assert named(site, text=resaved(leak)) == ("no_match", []), len(leak)
    for leak in [rows[500:530], rows, [(row[0], row[2]) for row in rows[500:530]]]:
        assert named(site, text=resaved(leak)) == ("candidates", [task_id]), len(leak)


def two_companies():
    return random.Random(6), random.Random(7)


def reading(chance, n):
    at = datetime(2026, 1, 1) + timedelta(minutes=15 * n)
    return [n, str(at), f"{chance.uniform(0, 9):.3f}"]


def invoice(chance, n):
    return [n, f"INV-2026-{n + 700:04}", f"{chance.uniform(50, 9000):.2f}"]


def shift(chance, n):
    day = date(2026, 1, 1) + timedelta(n // 30)
    return [n, f"E{n % 30 + 101}", str(day), f"08:{chance.randint(20, 59)}"]


def debit_or_credit(chance, n):
    amounts = [f"{chance.uniform(50, 9000):.2f}", "0"]
    return [n, *chance.sample(amounts, 2)]


@pytest.mark.parametrize("row_of", [reading, invoice, shift, debit_or_credit])
def test_cells_that_follow_from_the_id_name_nobody_but_the_others_do(db, deploy, row_of):
    ours, theirs = ([row_of(chance, n) for n in range(1, 401)] for chance in two_companies())
    site = deploy(scene_of(db, "things", ours))
    # Sorted by its last column, the file starts with ids that are far apart.
    order = [ascii_lowercase[len(ours[0]) - 2]]
    task_id = site.admin.finish(site.admin.submit("things", order=order))["id"]

    for leak in (theirs, theirs[3::41]):
        assert named(site, text=resaved(leak)) == ("no_match", []), len(leak)
    assert named(site, text=resaved(ours[100:160])) == ("candidates", [task_id])


@pytest.mark.parametrize(
    "number_of",
    [
        lambda n: f"SALES-INVOICE-2026-{n:04}",
        lambda n: f"SO-2026{n // 40 + 1:02}-{n % 40:04}",
        lambda n: f"ORD202603{n // 20 + 1:02}{n:08}",
        lambda n: str(100_000_000_000 + n),
        lambda n: str(4_500_000_000 + n),
        lambda n: f"销售出库单{n // 20 + 1:02}032026-{n % 20:03}",
        lambda n: f"PO-{10_000 + n}-01",
    ],
)
def test_document_numbers_that_any_company_makes_count_only_with_their_cells(db, deploy, number_of):
    ours, theirs = (
        [(number_of(n), f"{chance.uniform(50, 9000):.2f}") for n in range(1, 301)]
        for chance in two_companies()
    )
    site = deploy(scene_of(db, "documents", ours, id_type=sa.Text))
    task_id = site.admin.finish(site.admin.submit("documents"))["id"]

    assert named(site, text=resaved(theirs)) == ("no_match", [])
    assert named(site, text=resaved(ours[40:45])) == ("candidates", [task_id])


def test_true_rows_are_found_with_iso_times_as_a_numbered_list_and_among_many_columns(db, deploy):
    chance = random.Random(8)

    def ticket(n):
        opened = datetime(2026, 1, 1) + timedelta(seconds=chance.randrange(10**7))
        return [n, str(opened)]

    rows = [ticket(n) for n in range(1, 41)]
    site = deploy(scene_of(db, "tickets", rows))
    task_id = site.admin.finish(site.admin.submit("tickets"))["id"]

    for leak in [
        json.dumps([{"id": n, "opened": f"{at.replace(' ', 'T')}Z"} for n, at in rows]),
        "\n".join(f"{n} {at}" for n, at in rows),
        resaved([*row, *(chance.randrange(999) / 10 for _ in range(90))] for row in rows),
    ]:
        assert named(site, text=leak) == ("candidates", [task_id]), leak[:80]
