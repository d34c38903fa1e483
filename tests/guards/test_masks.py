"""A masked value is masked everywhere, and cannot be found out by filtering."""

import pytest
import sqlalchemy as sa

from exportgate import ALL, UNSCOPED, Batch, Group, In, Scene, Text, masks
from exportgate.web import list_router
from tests.support.files import everything_in, read
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")

CASES = [
    (
        masks.PHONE,
        {"13812345678": "138****5678", " 13812345678 ": "138****5678", "12345678": "****", "110": "****", "": ""},
    ),
    (masks.ID_NUMBER, {"00000019900101123X": "000***********123X"}),
    (masks.BANK_CARD, {"0000111122223333": "************3333", "3333": "****"}),
    (masks.NAME, {"张三": "张*", "欧阳示例": "欧***", "张": "****"}),
    (masks.EMAIL, {"ann@example.com": "a***@example.com", "a@example.com": "****", "ann@a.org,bob@b.org": "****"}),
    (masks.Keep(0, 0), {"secret": "******"}),
]


def test_the_ready_masks(db, deploy):
    for number, (mask, cases) in enumerate(CASES):
        table = db.table(f"t{number}", {"id": sa.Integer, "v": sa.Text}, enumerate([*cases, None]))
        fields = [Text("v", "V", table.c.v, mask=mask)]
        site = deploy(Scene("s", source=db.source(), rows=table, key=table.c.id, scope=UNSCOPED, fields=fields))
        site.host.add("ann", roles=["sales"], permissions=["export:s"])
        site.admin.grant("sales", "s", ["v"])
        assert site.user("ann").column("s") == [*cases.values(), ""]


def test_masked_in_every_part_of_every_shard_even_after_a_retry(db, deploy, client, format):
    faults = [OSError()]

    def load(wanted):
        if 3 in wanted.ids and faults:
            raise faults.pop()
        return {id_: {"v": f"1380000000{id_}"} for id_ in wanted.ids}

    same = client.alias()
    member = Text("phone", "P", same.c.phone, mask=masks.PHONE)
    fields = [
        Text("direct", "D", client.c.phone, mask=masks.PHONE),
        Text("loaded", "L", Batch(load, by=client.c.id)["v"], mask=masks.PHONE),
        Group("grouped", "G", rows=same, on=same.c.id == client.c.id, slot=same.c.dept, fields=[member]),
    ]
    parts = {"rows": client, "where": client.c.id <= 5, "key": client.c.id, "scope": UNSCOPED, "fields": fields}
    site = deploy(Scene("s", source=db.source(), **parts), shard_rows=2)
    site.host.add("ann", roles=["sales"], permissions=["export:s"])
    site.admin.grant("sales", "s", ["direct", "loaded", "grouped"])
    task, seen = site.user("ann").submit("s", format), []
    while site.service.work():
        seen += [everything_in(path.read_bytes()) for path in site.stored_files()]
    content = site.user("ann").download(task)
    assert read(content, format)[1:] == [[f"138****000{n}"] * 3 for n in range(1, 6)]
    assert (faults, [data for data in [*seen, everything_in(content)] if b"1380000000" in data]) == ([], [])
    assert site.events("export.plain_text_access") == []
    assert site.admin.export("s", format)[1] == ["13800000001"] * 3


def test_the_full_key_takes_the_masked_ones_column_and_is_recorded(site):
    catalogue = ok(site.admin.get("/roles/sales/export-fields"))["scenes"][0]["fields"]
    assert [tuple(field.values()) for field in catalogue][1:3] == [
        ("phone", "Phone"),
        ("phone.full", "Phone (in full)"),
    ]
    for keys in (["id", "phone", "phone.full"], ["id", "phone.full"]):
        site.admin.grant("sales", "clients", keys)
        assert [field["key"] for field in ok(site.ann.get("/export-fields", scene="clients"))["fields"]] == [
            "id",
            "phone.full",
        ]
        assert site.ann.export("clients", filters={"phone": "00000007"}) == [["Id", "Phone"], ["7", "13800000007"]]
    access, completed = site.events("export.plain_text_access")[-1], site.events("export.completed")[-1]
    assert (access["plain_fields"], access["account_id"], access["sha256"]) == (
        ["phone.full"],
        "ann",
        completed["sha256"],
    )


@pytest.mark.parametrize("granted", [["id"], ["id", "phone"]])
def test_a_filter_that_would_reveal_is_refused_before_any_count(site, granted):
    site.admin.grant("sales", "clients", granted)
    statements = []
    sa.event.listen(
        site.service.scenes["clients"].source.engine, "before_cursor_execute", lambda *call: statements.append(call)
    )
    for filters in ({"phone": "138"}, {"earns": 5}):
        refused(site.ann.request("clients", filters=filters), 403, "filter_forbidden")
    assert statements == []


def test_plain_values_and_filters_on_them_keep_to_the_rows_of_the_role_that_grants_them(site):
    site.admin.grant("support", "clients", ["phone.full"])
    site.host.add(
        "cai", {"sales": ALL, "support": In("self", [2])}, roles=["sales", "support"], permissions=["clients"]
    )
    cai = site.user("cai")
    assert cai.export("clients", filters={"max": 3})[1:] == [
        ["1", "138****0001"],
        ["2", "13800000002"],
        ["3", "138****0003"],
    ]
    assert cai.column("clients", {"phone": "138"}) == ["2"]


def test_a_list_page_shows_no_guarded_value_to_anyone(guarded):
    site = guarded(routers=[list_router({"/clients": "clients"})])
    assert ok(site.admin.get("/clients", ids=1))["items"] == [{"id": "1", "phone": "138****0001", "salary": None}]
    refused(site.admin.get("/clients", phone="138"), 403, "filter_forbidden")


def test_a_count_answers_no_question_that_a_guard_stands_before(site):
    site.admin.grant("sales", "clients", ["id", "salary", "phone.full"])
    told = []
    for filters in ({"ids": [7], "earns": 7}, {"ids": [7], "earns": 8}):
        asked = refused(site.bob.request("clients", filters=filters), 403, "step_up_required")
        told.append([asked[member] for member in ("row_count", "guards", "detail")])
    assert told[0] == told[1]

    tasks = [site.bob.submit("clients", filters={"phone": part}) for part in ("138", "999999")]
    assert [[task[member] for member in ("row_count", "guards", "columns")] for task in tasks] == [
        [None, tasks[1]["guards"], []]
    ] * 2
    assert [task["row_count"] for task in ok(site.security.get("/export-approvals"))["items"]] in (
        [30_000, 0],
        [0, 30_000],
    )
    assert site.bob.task(site.approved(tasks[0]))["row_count"] == 30_000
