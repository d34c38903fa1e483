"""An application's own code in `given` values, conditions, masks, loaders and channels."""

import re
from dataclasses import dataclass, field
from uuid import uuid4

import polars as pl
import pytest
import sqlalchemy as sa

from exportgate import (
    Batch,
    Channel,
    ExportGate,
    Medium,
    Settings,
    SetupError,
    Text,
    Where,
    given,
    masks,
)
from tests.support.host import Host
from tests.support.site import refused


@pytest.mark.slow
@pytest.mark.backends("sqlite", "postgresql", "mariadb")
@pytest.mark.parametrize("stores", [[10, 30], (10,), {10, 30}, 10, "10"])
def test_an_attribute_may_be_a_list(deploy, people, person, stores):
    own = given(lambda context: context.viewer.attributes["stores"], sa.Integer)
    site = deploy(people(where=person.c.dept.in_(own)))
    for login, attributes in [
        ("ann", {"stores": stores}),
        ("bob", {"stores": []}),
        ("cai", {"stores": None}),
    ]:
        site.host.add(
            login, super_admin=True, attributes=attributes | {"seen": uuid4(), "more": {"a": 1.5}}
        )
    assert [site.user(login).column("people") for login in ("ann", "bob", "cai")] == [
        ["1", "2"],
        [],
        [],
    ]
    assert (
        "KeyError('stores')" in refused(site.admin.request("people"), 500, "given_failed")["detail"]
    )


@pytest.mark.backends("sqlite")
def test_a_typo_inside_given_is_named_at_start_up(deploy, people, person):
    typo = given(lambda context: context.viewer.atributes.get("shop"), sa.Integer)
    with pytest.raises(SetupError, match=r"test_own_code.py:\d+ raised AttributeError.*atributes"):
        deploy(people(where=person.c.dept == typo))


def test_a_condition_may_parse_its_value(db, deploy, people, person):
    other = db.table("other", {"id": sa.Integer}, [(1,)])

    def between(value, _):
        low, high = value.split("-")
        return person.c.id.between(int(low), int(high))

    filters = {
        "range": Where(str, between),
        "code": Where(
            str, lambda value, _: person.c.id == int(re.fullmatch(r"P(\d)", value).group(1))
        ),
        "unjoined": Where(str, lambda value, _: other.c.id == {"one": 1}[value]),
    }
    admin = deploy(people(filters=filters)).admin
    assert (admin.column("people", {"range": "2-3"}), admin.column("people", {"code": "P4"})) == (
        ["2", "3"],
        ["4"],
    )
    for name, value in [
        ("range", "2"),
        ("range", "a-b"),
        ("code", "4"),
        ("range", "1-" + "9" * 30),
    ]:
        assert (
            name
            in refused(admin.request("people", filters={name: value}), 422, "invalid_filter")[
                "detail"
            ]
        )
    # Start-up could not try this one. It would match every row.
    refused(admin.request("people", filters={"unjoined": "one"}), 500, "internal_error")
    with pytest.raises(AttributeError, match="nmae"):
        deploy(people(filters={"typo": Where(str, lambda value, _: person.c.nmae == value)}))


class LastTwo(masks.Mask):
    def partly_hidden(self, value):
        return pl.lit("*") + value.str.tail(2)


@dataclass
class Notes:
    client: object = field(default_factory=object)
    started: str = field(default_factory=lambda: uuid4().hex)

    def __call__(self, wanted):
        return {id_: {"v": "note"} for id_ in wanted.ids}


@pytest.mark.backends("sqlite")
def test_a_mask_of_ones_own_and_a_loader_object_are_the_same_in_every_process(
    deploy, people, person
):
    def start():
        note = Batch(Notes(), by=person.c.id)["v"]
        return deploy(
            people(
                fields=[Text("phone", "P", person.c.phone, mask=LastTwo()), Text("note", "N", note)]
            )
        )

    api, worker = start(), start()
    submitted = api.admin.submit("people", filters={"ids": [1]}, csv_profile="raw")
    assert worker.admin.download(submitted).replace(b'"', b"") == b"P,N\r\n*01,note\r\n"


class Pigeon(Channel):
    medium = Medium.EMAIL

    def send(self, address, subject, body):
        raise NotImplementedError


@pytest.mark.backends("sqlite")
def test_two_channels_of_one_medium_stop_start_up(people):
    mail = Settings(smtp_url="smtp://127.0.0.1:25", mail_from="exports@example.com")
    for options in ({"channels": [Pigeon(), Pigeon()]}, {"channels": [Pigeon()], "settings": mail}):
        with pytest.raises(SetupError, match="two channels for email"):
            ExportGate([people()], Host(), **options)
