"""Inside a host's own FastAPI application, over its own models."""

import enum
import logging
import signal
import threading

import pytest
import sqlalchemy as sa
from fastapi import FastAPI
from fastapi.testclient import TestClient
from sqlalchemy import orm

from exportgate import (
    Batch,
    Choice,
    Contains,
    Equals,
    ExportGate,
    Group,
    In,
    ProblemError,
    Related,
    Scene,
    Settings,
    SetupError,
    Text,
    masks,
)
from exportgate.testing import assert_same_rows, export
from exportgate.web import mount
from tests.support.files import read
from tests.support.host import Host
from tests.support.server import eventually
from tests.support.site import build_gate, ok, refused


class Base(orm.DeclarativeBase):
    pass


class Mood(enum.Enum):
    CALM = 1
    BUSY = 2


class Team(Base):
    __tablename__ = "team"
    id = orm.mapped_column(sa.Integer, primary_key=True)
    title = orm.mapped_column("team_title", sa.Text)


class Member(Base):
    __tablename__ = "member"
    id = orm.mapped_column(sa.Integer, primary_key=True)
    team_id = orm.mapped_column(sa.ForeignKey(Team.id))
    phone = orm.mapped_column(sa.Text)
    mood = orm.mapped_column(sa.Enum(Mood))
    kind = orm.mapped_column(sa.Text)
    team = orm.relationship(Team)
    __mapper_args__ = {"polymorphic_on": "kind", "polymorphic_identity": "member"}  # noqa: RUF012


class Coach(Member):
    __mapper_args__ = {"polymorphic_identity": "coach"}  # noqa: RUF012


@pytest.fixture
def members(db):
    Base.metadata.create_all(db.engine)
    with orm.Session(db.engine) as session, session.begin():
        teams = [Team(id=1, title="red"), Team(id=2, title="blue")]
        for n, kind in enumerate([Member, Coach, Member], 1):
            session.add(
                kind(id=n, team=teams[n // 3], phone=f"1380000000{n}", mood=Mood(n % 2 + 1))
            )

    def declare(name="members", **parts):
        fields = [
            Text("id", "Id", Member.id),
            Text("phone", "Phone", Member.phone, mask=masks.PHONE),
        ]
        usual = {
            "rows": Member,
            "key": Member.id,
            "scope": {"team": Member.team_id},
            "fields": fields,
        }
        return Scene(name, source=db.source(), permission="members", **usual | parts)

    return declare


def test_scenes_from_models_keep_their_scope_their_guards_and_their_class(deploy, members):
    moods, mate = {Mood.CALM: "平静", Mood.BUSY: "忙"}, orm.aliased(Member)
    joined = members(
        "joined",
        rows=orm.outerjoin(Member, Team, Member.team),
        order=Member.id.desc(),
        fields=[
            Text("team", "Team", Team.title),
            Choice("mood", "Mood", Member.mood, moods),
            Text("more", "More", Batch(lambda wanted: {1: {"v": "first"}}, by=Member.id)["v"]),
            Group(
                "mates",
                "M",
                rows=mate,
                on=mate.id == Member.id + 1,
                slot=mate.team_id,
                fields=[Text("m", "M", mate.id)],
            ),
        ],
        filters={"mood": Equals(Member.mood, choices=moods)},
    )
    related = members(
        scope={"team": Related(Team.id, on=Team.id == Member.team_id)},
        filters={"p": Contains(Member.phone)},
    )
    site = deploy(joined, related, members("coaches", rows=Coach))
    assert site.admin.export("joined", filters={"mood": "忙"})[1:] == [
        ["blue", "忙", "", ""],
        ["red", "忙", "first", "2"],
    ]
    site.host.add("ann", In("team", [1]), roles=["sales"], permissions=["members"])
    for scene in ("members", "coaches"):
        site.admin.grant("sales", scene, ["id", "phone"])
    assert site.user("ann").export("members")[1:] == [["1", "138****0001"], ["2", "138****0002"]]
    assert (
        site.user("ann").column("coaches"),
        site.user("ann").submit("coaches")["row_count"],
    ) == (["2"], 1)
    refused(site.user("ann").request("members", filters={"p": "138"}), 403, "filter_forbidden")
    with pytest.raises(SetupError, match="table team, which is not joined"):
        deploy(members(scope={"team": Team.id}))
    coached = {
        "rows": orm.outerjoin(Team, Coach, Coach.team_id == Team.id),
        "key": Team.id,
        "scope": {"t": Team.id},
    }
    with pytest.raises(SetupError, match="would drop the rows of other classes"):
        deploy(members(fields=[Text("coach", "Coach", Coach.phone + "")], **coached))


@pytest.mark.backends("sqlite")
@pytest.mark.parametrize("root_path", ["", "/behind"])
@pytest.mark.lengthy
def test_two_gates_mount_under_any_prefix_and_leave_their_host_as_it_was(
    members, tmp_path, root_path
):
    def outside():
        loggers = [logging.getLogger(name) for name in (None, "exportgate", "uvicorn")]
        handlers = (
            dict(host.exception_handlers),
            list(host.user_middleware),
            signal.getsignal(signal.SIGTERM),
        )
        return (
            [(one.level, list(one.handlers)) for one in loggers],
            handlers,
            sorted(host.openapi()["paths"]),
        )

    host = FastAPI()
    host.get("/files/{ticket}", name="download")(lambda ticket: ticket)
    before, threads = outside(), set(threading.enumerate())
    for prefix, scene in (("/tools/数据/", "members"), ("api", "others")):
        settings = Settings(data_dir=tmp_path / scene)
        mount(
            host,
            prefix,
            ExportGate(
                [members(scene, fields=[Text("id", "Id", Member.id)])], Host(), settings=settings
            ),
        )
    assert TestClient(host).get("/api/healthz").status_code == 503
    with TestClient(host, root_path=root_path, headers={"Authorization": "Bearer admin"}) as http:
        for prefix, scene in (
            (f"{root_path}/tools/数据", "members"),
            (f"{root_path}/api", "others"),
        ):
            tasks = f"{prefix}/api/admin/export-tasks"
            task = ok(http.post(tasks, json={"scene": scene, "format": "xlsx"}), 202)
            eventually(lambda: http.get(f"{tasks}/{task['id']}").json()["status"] == "completed")  # noqa: B023
            url = ok(http.post(f"{tasks}/{task['id']}/download-ticket"))["url"]
            assert read(http.get(url, headers={"Authorization": ""}).content, "xlsx") == [
                ["Id"],
                ["1"],
                ["2"],
                ["3"],
            ]
            assert http.get(f"{prefix}/").url.path == f"{prefix}/console/"
            assert http.get(f"{prefix}/console/export-button.js").status_code == 200
            refused(http.get(f"{prefix}/nothing"), 404, "not_found")
        assert http.get("/nothing").json() == {"detail": "Not Found"}
        assert outside() == before
    assert [
        one.name for one in set(threading.enumerate()) - threads if "AnyIO" not in one.name
    ] == []


@pytest.mark.backends("sqlite")
@pytest.mark.lengthy
def test_a_hosts_test_exports_through_the_guards_and_touches_no_deployment(
    members, tmp_path, monkeypatch
):
    monkeypatch.setenv("EXPORTGATE_STATE_URL", "postgresql://127.0.0.1:1/production")
    gate = build_gate([members()], {"data_dir": tmp_path / "production"})
    gate.identity.add("ann", In("team", [1]), roles=["sales"], permissions=["members"])
    rows = export(gate, "members", "ann")
    assert rows == [{"id": "1", "phone": "138****0001"}, {"id": "2", "phone": "138****0002"}]
    assert export(gate, "members", "ann", grants={"sales": ["phone.full"]}, plain=True)[0] == {
        "phone": "13800000001"
    }
    assert not (tmp_path / "production").exists()
    with pytest.raises(ProblemError, match="no filter"):
        export(gate, "members", "ann", filters={"x": 1})

    assert_same_rows(rows, [{"id": n} for n in (2, 1)])
    for listed, message in [
        ([{"id": 1}], r"1 only in the export: \[\{'id': '2'\}\]"),
        ([{"id": 1}, {"id": 2}, {"id": 2}], "1 only in the list"),
        ([], "2 only in the export"),
        ([{"ID": 1}], "no field 'ID'"),
        ([{}, {}], "no keys"),
    ]:
        with pytest.raises(AssertionError, match=message):
            assert_same_rows(rows, listed)
