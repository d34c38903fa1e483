"""A masked value is masked everywhere, and cannot be found out by filtering."""

import pytest
import sqlalchemy as sa

from exportgate import ALL, UNSCOPED, Batch, Group, In, Scene, Text, masks
from exportgate.web import list_router
from tests.support.files import everything_in, read
from tests.support.site import UNENCRYPTED, ok, refused

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")


@pytest.fixture
def site(guarded):
    return guarded(policy=UNENCRYPTED)


CASES = [
    (
        masks.PHONE,
        {
            "13812345678": "138****5678",
            " 13812345678 ": "138****5678",
            "12345678": "****",
            "110": "****",
            "": "",
        },
    ),
    (masks.ID_NUMBER, {"00000019900101123X": "000***********123X"}),
    (masks.BANK_CARD, {"0000111122223333": "************3333", "3333": "****"}),
    (masks.NAME, {"张三": "张*", "欧阳示例": "欧***", "张": "****"}),
    (
        masks.EMAIL,
        {
            "ann@example.com": "a***@example.com",
            "a@example.com": "****",
            "ann@a.org,bob@b.org": "****",
        },
    ),
    (masks.Keep(0, 0), {"secret": "******"}),
]


@pytest.mark.lengthy
def test_the_ready_masks(db, deploy):
    for number, (mask, cases) in enumerate(CASES):
        table = db.table(f"t{number}", {"id": sa.Integer, "v": sa.Text}, enumerate([*cases, None]))
        fields = [Text("v", "V", table.c.v, mask=mask)]
        site = deploy(
            Scene(
                "s", source=db.source(), rows=table, key=table.c.id, scope=UNSCOPED, fields=fields
            )
        )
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
        Group(
            "grouped",
            "G",
            rows=same,
            on=same.c.id == client.c.id,
            slot=same.c.dept,
            fields=[member],
        ),
    ]
    parts = {
        "rows": client,
        "where": client.c.id <= 5,
        "key": client.c.id,
        "scope": UNSCOPED,
        "fields": fields,
    }
    site = deploy(Scene("s", source=db.source(), **parts), shard_rows=2, policy=UNENCRYPTED)
    site.host.add("ann", roles=["sales"], permissions=["export:s"])
    site.admin.grant("sales", "s", ["direct", "loaded", "grouped"])
    task, seen = site.user("ann").submit("s", format), []
    while site.service.work():
        seen += [everything_in(path.read_bytes()) for path in site.stored_files()]
    content = site.user("ann").download(task)
    assert read(content, format)[1:] == [[f"138****000{n}"] * 3 for n in range(1, 6)]
    assert (
        faults,
        [data for data in [*seen, everything_in(content)] if b"1380000000" in data],
    ) == ([], [])
    assert site.events("export.plain_text_access") == []
    assert site.admin.export("s", format, plain=True)[1] == ["13800000001"] * 3


def test_the_full_key_takes_the_masked_ones_column_and_is_recorded(site):
    catalogue = ok(site.admin.get("/roles/sales/export-fields"))["scenes"][0]["fields"]
    assert [tuple(field.values()) for field in catalogue][1:3] == [
        ("phone", "Phone"),
        ("phone.full", "Phone (in full)"),
    ]
    for keys in (["id", "phone", "phone.full"], ["id", "phone.full"]):
        site.admin.grant("sales", "clients", keys)
        offer = ok(site.ann.get("/export-fields", scene="clients"))
        assert [
            [field["key"] for field in offer[member]] for member in ("fields", "plain_fields")
        ] == [
            ["id", "phone"],
            ["phone"],
        ]
        assert site.ann.export("clients", filters={"ids": [7]})[1:] == [["7", "138****0007"]]
        assert site.ann.export("clients", filters={"phone": "00000007"}, plain=True)[1:] == [
            ["7", "13800000007"]
        ]
    assert len(site.events("export.plain_text_access")) == 2
    access = site.events("export.plain_text_access")[-1]
    completed = site.events("export.completed")[-1]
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
        site.service.scenes["clients"].source.engine,
        "before_cursor_execute",
        lambda *call: statements.append(call),
    )
    for filters in ({"phone": "138"}, {"earns": 5}):
        refused(site.ann.request("clients", filters=filters), 403, "filter_forbidden")
    assert statements == []


def test_plain_values_and_filters_on_them_keep_to_the_rows_of_the_role_that_grants_them(site):
    site.admin.grant("support", "clients", ["phone.full"])
    site.host.add(
        "cai",
        {"sales": ALL, "support": In("self", [2])},
        roles=["sales", "support"],
        permissions=["clients"],
    )
    cai = site.user("cai")
    assert cai.export("clients", filters={"max": 3}, plain=True)[1:] == [
        ["1", "138****0001"],
        ["2", "13800000002"],
        ["3", "138****0003"],
    ]
    assert cai.column("clients", {"phone": "138"}) == ["2"]


def test_a_list_page_shows_no_guarded_value_to_anyone(guarded):
    site = guarded(routers=[list_router({"/clients": "clients"})])
    assert ok(site.admin.get("/clients", ids=1))["items"] == [
        {"id": "1", "phone": "138****0001", "salary": None}
    ]
    refused(site.admin.get("/clients", phone="138"), 403, "filter_forbidden")


def test_a_count_answers_no_question_that_a_guard_stands_before(site):
    site.admin.grant("sales", "clients", ["id", "salary", "phone.full"])
    answers = []
    for filters in ({"ids": [7], "earns": 7}, {"ids": [7], "earns": 8}):
        asked = refused(site.bob.request("clients", filters=filters), 403, "step_up_required")
        answers.append([asked[member] for member in ("row_count", "guards", "detail")])
    assert answers[0] == answers[1]

    tasks = [site.bob.submit("clients", filters={"phone": part}) for part in ("138", "999999")]
    assert [[task[member] for member in ("row_count", "guards", "columns")] for task in tasks] == [
        [None, tasks[1]["guards"], []]
    ] * 2
    assert [task["row_count"] for task in ok(site.security.get("/export-approvals"))["items"]] in (
        [30_000, 0],
        [0, 30_000],
    )
    assert site.bob.task(site.approved(tasks[0]))["row_count"] == 30_000


def test_a_super_admin_gets_a_masked_file_with_no_approver_and_no_channel(guarded):
    site = guarded()
    del site.host.accounts["security"]
    assert site.admin.export("clients", filters={"ids": [1]})[1:] == [["1", "138****0001", "1"]]
    assert site.events("export.plain_text_access") == []


def test_plain_values_need_their_key_and_a_proof_of_their_own_and_a_rerun_keeps_the_choice(site):
    assert (
        "phone.full"
        in refused(site.ann.request("clients", plain=True), 403, "plain_forbidden")["detail"]
    )
    site.admin.grant("sales", "clients", ["id", "phone.full"])
    proof = site.ann.prove(site.ann.request("clients").json())
    refused(site.ann.request("clients", headers=proof, plain=True), 403, "step_up_required")
    tasks = [
        site.approved(site.ann.submit("clients", filters={"max": 1}, plain=plain))
        for plain in (False, True)
    ]
    site.work()
    site.clock.advance(hours=1)
    for task in tasks:
        path = f"/export-tasks/{task['id']}/rerun"
        again = ok(
            site.ann.with_step_up(lambda proof, path=path: site.ann.post(path, headers=proof)), 202
        )
        assert again["fields"] == task["fields"]
    assert [task["fields"][1] for task in tasks] == ["phone", "phone.full"]


def test_a_filter_on_a_masked_field_needs_approval_also_for_a_masked_file(site):
    site.admin.grant("sales", "clients", ["id", "phone.full"])
    task = site.ann.submit("clients", filters={"phone": "00000007"})
    assert (task["status"], task["row_count"], task["guards"][-1]["code"]) == (
        "awaiting_approval",
        None,
        "masked_filter",
    )
    assert read(site.ann.download(site.approved(task)), "csv")[1:] == [["7", "138****0007"]]


@pytest.mark.parametrize("backend", ["sqlite"])
def test_the_label_of_a_full_key_is_in_the_viewers_language(deploy, values):
    scene = values(
        sa.Text, [], field=lambda key, _, column: Text(key, "Teléfono", column, mask=masks.PHONE)
    )
    admin = deploy(scene).admin
    for language, label in [("en", "Teléfono (in full)"), ("zh", "Teléfono（明文）")]:
        answer = admin.call(
            "GET", "/roles/sales/export-fields", headers={"Accept-Language": language}
        )
        assert ok(answer)["scenes"][0]["fields"][-1]["label"] == label
