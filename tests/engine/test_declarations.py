"""A wrong declaration stops start-up, with a message that names the scene and the fix."""

import pytest
import sqlalchemy as sa

from exportgate import (
    Contains,
    DateTime,
    Equals,
    ExportGate,
    FromDay,
    Money,
    Related,
    Settings,
    SetupError,
    Source,
    Text,
    Where,
    masks,
)
from tests.support.host import Host

pytestmark = pytest.mark.backends("sqlite", "postgresql", "mariadb")


@pytest.fixture
def dept(db):
    return db.table("dept", {"id": sa.Integer, "boss": sa.Integer, "opened": sa.DateTime})


class Reversed(sa.TypeDecorator):
    impl, cache_ok = sa.Text, True

    def process_result_value(self, value, dialect):
        return value[::-1]


WRONG = {
    "converting type": (
        lambda p, d: {"fields": [Text("a", "A", sa.type_coerce(p.c.name, Reversed))]},
        "converts",
    ),
    "scope on an unjoined table": (
        lambda p, d: {"scope": {"boss": d.c.boss}},
        "table dept.*Join it",
    ),
    "tenant on an unjoined table": (lambda p, d: {"tenant": d.c.boss}, "table dept.*Join it"),
    "field on an unjoined table": (
        lambda p, d: {"fields": [Text("a", "A", d.c.boss)]},
        "'a' uses the table dept",
    ),
    "filter on an unjoined table": (
        lambda p, d: {"filters": {"b": Equals(d.c.boss)}},
        "'b' uses the table dept",
    ),
    "condition on an unjoined table": (
        lambda p, d: {"filters": {"b": Where(int, lambda value, _: d.c.boss == value)}},
        "'b' uses the table dept",
    ),
    "where on an unjoined table": (
        lambda p, d: {"where": d.c.id == p.c.dept},
        "`where` uses the table dept",
    ),
    "order on an unjoined table": (
        lambda p, d: {"order": [d.c.boss.desc()]},
        "`order` uses the table dept",
    ),
    "where that Python evaluated": (lambda p, d: {"where": p.c.dept is not None}, "Python bool"),
    "related table tied to nothing": (
        lambda p, d: {"scope": {"b": Related(d.c.boss, d.c.id > 0)}},
        "ties that table",
    ),
    "repeated field key": (
        lambda p, d: {"fields": [Text("a", "A", p.c.id), Text("a", "B", p.c.name)]},
        "'a' is used twice.*its own",
    ),
    "no scope": (lambda p, d: {"scope": None}, "no scope.*scope=UNSCOPED"),
    "empty scope": (lambda p, d: {"scope": {}}, "no scope.*scope=UNSCOPED"),
    "masked key": (
        lambda p, d: {"fields": [Text("a", "A", p.c.id, mask=masks.PHONE)]},
        "Use another key",
    ),
    "no fields": (lambda p, d: {"fields": []}, "no fields"),
    "no key": (lambda p, d: {"key": []}, "`key` is empty"),
    "column given by name": (lambda p, d: {"fields": [Text("a", "A", "name")]}, "table.c.name"),
    "money of an unknown unit": (
        lambda p, d: {"fields": [Money("m", "M", p.c.dept)]},
        "cents=True or cents=False",
    ),
    "time that is a number": (
        lambda p, d: {"fields": [DateTime("t", "T", p.c.dept)]},
        "not a time",
    ),
    "text filter on a number": (
        lambda p, d: {"filters": {"d": Contains(p.c.dept)}},
        "needs a column of type text",
    ),
    "bare column as a filter": (lambda p, d: {"filters": {"d": p.c.dept}}, r"Equals\(column\)"),
    "choice of the wrong type": (
        lambda p, d: {"filters": {"d": Equals(p.c.dept, choices={"x": "X"})}},
        "choices",
    ),
}


@pytest.mark.parametrize("case", WRONG)
def test_a_wrong_declaration_names_the_scene_and_the_fix(people, person, dept, case):
    parts, message = WRONG[case]
    with pytest.raises(SetupError, match=f"Scene 'people': .*{message}"):
        ExportGate([people(**parts(person, dept))], Host())


def test_a_naive_time_needs_its_zone(db, people, person, dept):
    usual = {"source": Source(db.url), "rows": person.join(dept, dept.c.id == person.c.dept)}
    for parts in (
        {"fields": [DateTime("t", "T", dept.c.opened)]},
        {"filters": {"from": FromDay(dept.c.opened)}},
    ):
        with pytest.raises(SetupError, match=r"Scene 'people': .*without a zone.*naive_timezone="):
            ExportGate([people(**usual, **parts)], Host())


def test_two_scenes_cannot_share_a_name(people):
    with pytest.raises(SetupError, match="Scene 'people': it is declared twice"):
        ExportGate([people(), people()], Host())


def test_sql_that_the_database_refuses_stops_start_up(deploy, people):
    with pytest.raises(SetupError, match=r"Scene 'people': its SQL does not run.*nickname"):
        deploy(people(fields=[Text("a", "A", sa.literal_column("nickname"))]))


def test_a_missing_table_or_file_is_named(db, tmp_path):
    with pytest.raises(SetupError, match="no table or view named nothing"):
        db.source().tables("nothing")
    with pytest.raises(SetupError, match=r"no SQLite file at .*typo\.db"):
        Source(f"sqlite:///{tmp_path}/typo.db").tables("person")
    assert not (tmp_path / "typo.db").exists()


def test_constructing_a_gate_touches_nothing(people, tmp_path):
    absent = Source(f"sqlite:///{tmp_path}/absent.db")
    ExportGate([people(source=absent)], Host(), settings=Settings(data_dir=tmp_path / "untouched"))
    assert not (tmp_path / "untouched").exists()


def test_a_wrong_setting_is_named_without_its_value(monkeypatch):
    monkeypatch.setenv("EXPORTGATE_MASTER_SECRET", "too-short")
    monkeypatch.setenv("EXPORTGATE_TIMEZONE", "Mars/Olympus")
    with pytest.raises(
        SetupError, match=r"EXPORTGATE_MASTER_SECRET.*EXPORTGATE_TIMEZONE"
    ) as raised:
        Settings()
    assert "too-short" not in str(raised.value)
