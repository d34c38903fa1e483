"""Labels that are given for each language."""

import pytest
import sqlalchemy as sa

from exportgate import ALL, Contains, ExportGate, Group, Integer, SetupError, Text, masks
from exportgate.testing import export
from exportgate.web import list_router
from tests.support.files import read
from tests.support.host import Host
from tests.support.mail import running_gateway
from tests.support.site import UNENCRYPTED, ok, refused

pytestmark = pytest.mark.backends("sqlite")

NAME = {"en": "Name", "zh": "姓名"}


@pytest.fixture
def scene(db, people, person):
    card = db.table("card", {"owner": sa.Integer, "slot": sa.Integer}, [(1, 1), (1, 2)])
    cards = Group(
        "cards",
        {"en": "Cards", "zh": "卡"},
        rows=card,
        on=card.c.owner == person.c.id,
        slot=card.c.slot,
        fields=[Text("slot", {"en": "slot", "zh": "槽"}, card.c.slot)],
        header={"en": "Card {slot} {label}", "zh": "卡{slot}{label}"},
    )
    return people(
        label={"en": "People", "zh": "人员"},
        fields=[
            Text("id", "Id", person.c.id, identifying=True),
            Text("name", NAME, person.c.name),
            Text("phone", {"en": "Phone", "zh": "电话"}, person.c.phone, mask=masks.PHONE),
            Text("dept", {"zh": "部门"}, person.c.dept),
            cards,
        ],
        filters={"name": Contains(person.c.name, label=NAME)},
    )


@pytest.fixture
def site(deploy, scene):
    return deploy(scene, routers=[list_router({"/people": "people"})], policy=UNENCRYPTED)


def reader(site, language, login="admin"):
    user = site.user(login)
    user.headers["Accept-Language"] = language
    return user


@pytest.mark.parametrize(
    ("language", "other", "name", "headers"),
    [
        ("en", "zh", "People-", ["Id", "Name", "Phone", "部门", "Card 1 slot", "Card 2 slot"]),
        ("zh", "en", "人员-", ["Id", "姓名", "电话", "部门", "卡1槽", "卡2槽"]),
    ],
)
def test_a_file_keeps_the_language_of_its_request(
    site, deploy, scene, format, language, other, name, headers
):
    task = reader(site, language).submit("people", format)
    later = reader(deploy(scene, language=other), other)
    assert read(later.download(task), format)[0] == headers
    assert later.task(task)["columns"] == headers
    assert later.task(task)["file_name"].startswith(name)


@pytest.mark.parametrize(
    ("language", "title", "name", "plain"),
    [("en", "People", "Name", "Phone (in full)"), ("zh", "人员", "姓名", "电话（明文）")],
)
def test_answers_are_in_the_readers_language(site, language, title, name, plain):
    site.admin.export("people", filters={"name": "a"})
    user = reader(site, language)
    described = ok(user.get("/export-account"))["scenes"]["people"]
    assert (described["label"], described["filters"][0]["label"]) == (title, name)
    assert ok(user.get("/export-fields", scene="people"))["fields"][1]["label"] == name
    assert ok(user.get("/people"))["columns"][1]["label"] == name
    (granted,) = ok(user.get("/roles/sales/export-fields"))["scenes"]
    assert (granted["label"], granted["fields"][3]["label"]) == (title, plain)
    assert ok(user.get("/export-audit/volume"))["scenes"][0]["label"] == title
    assert f'"label":"{title}"' in user.get("/export-audit/access-report").text
    events = user.get("/export-audit").text
    assert (f'"scene":"{title}"' in events, f"{name}: a" in events) == (True, True)


def test_refusals_guards_and_failures_name_a_field_in_each_readers_language(
    site, deploy, people, person
):
    site.host.add("ann", ALL, roles=["sales"], permissions=["people"])
    site.admin.grant("sales", "people", ["id"])
    answer = reader(site, "zh", "ann").request("people", order=["name"])
    assert "姓名" in refused(answer, 403, "order_forbidden")["detail"]

    site = deploy(people(fields=[Integer("name", NAME, person.c.name, sensitive=True)]))
    task = site.admin.submit("people")
    site.work()
    for language, name in NAME.items():
        seen = reader(site, language).task(task)
        assert name in seen["guards"][0]["detail"]
        assert name in seen["error"]["detail"]
        assert "{" not in seen["guards"][0]["detail"] + seen["error"]["detail"]


def test_a_changed_translation_fails_a_waiting_task(deploy, people, person):
    def start(label):
        return deploy(people(fields=[Text("name", label, person.c.name)])).admin

    kept = start(NAME).submit("people")
    assert start({"zh": "姓名", "en": "Name"}).finish(kept)["error"] is None
    failed = start(NAME).submit("people")
    assert start(NAME | {"zh": "名字"}).finish(failed)["error"]["code"] == "scene_changed"


def test_a_hosts_test_gets_a_groups_english_headers(site):
    assert list(export(site.gate, "people", "1")[0])[-2:] == ["Card 1 slot", "Card 2 slot"]


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ({"zh-CN": "姓名"}, "has the language 'zh-CN'. Use en or zh"),
        ({"en": "Name", "zh": " "}, "has no text for 'zh'"),
        (["Name"], "must be a text, or a dict"),
    ],
)
def test_a_wrong_label_stops_start_up(people, person, label, message):
    for parts in (
        {"label": label},
        {"fields": [Text("name", label, person.c.name)]},
        {"filters": {"name": Contains(person.c.name, label=label)}},
    ):
        with pytest.raises(SetupError, match=message):
            ExportGate([people(**parts)], Host())


def test_a_message_names_the_scene_in_its_readers_language(deploy, people, person):
    scene = people(
        label={"en": "People", "zh": "人员"},
        fields=[Text("name", NAME, person.c.name, sensitive=True)],
    )
    with running_gateway() as gateway:
        site = deploy(scene, sms_url=f"json://{gateway.address}/sms/{{phone}}")
        site.host.add("ann", super_admin=True, phone="+86 100 0000 0001")
        ann = reader(site, "zh", "ann")
        challenge = ann.request("people").json()["challenge_id"]
        ok(ann.post(f"/export-step-ups/{challenge}/code", {"method": "sms"}))
        (sent,) = gateway.to("/sms/8610000000001")
    assert ("人员" in sent["message"], "People" in sent["message"]) == (True, False)


def test_a_lookup_names_fields_in_the_readers_language(site):
    site.admin.export("people", plain=True)
    answer = ok(reader(site, "zh", "security").post("/export-lookups", {"value": "13800000001"}))
    assert answer["items"][0]["field_label"] == "电话"
    assert answer["searched_fields"] == ["人员 · Id", "人员 · 电话"]
