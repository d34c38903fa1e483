"""A grant with `expires_at` gives nothing from that instant, and no save revives it by accident."""

import sqlite3
import tomllib
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx2
import pytest

from exportgate import ExportGateError, In, Permission, ProblemError
from exportgate.clock import system_clock, timestamp
from tests.support.site import ok, refused

GRANTS = "tb_role_export_field_permission"
PATH = "/roles/sales/export-fields"
END = "2026-03-01T05:00:00.000Z"  # An hour after the fake clock starts.
LATER = "2026-03-02T05:00:00.000Z"

sqlite_only = pytest.mark.backends("sqlite")


def save(site, keys, role="sales", **members):
    body = {"scene": "people", "field_keys": keys, **members}
    return site.admin.put(f"/roles/{role}/export-fields", body)


def held(site):
    (scene,) = ok(site.admin.get(PATH))["scenes"]
    return scene["field_keys"], scene["expires_at"]


def keys_of(site, login="ann"):
    fields = ok(site.user(login).get("/export-fields", scene="people"))["fields"]
    return [field["key"] for field in fields]


def report(site):
    (scene,) = ok(site.security.get("/export-audit/access-report"))["items"]
    return scene


@pytest.fixture
def site(deploy, people):
    site = deploy(people())
    site.host.add("ann", In("dept", [10]), roles=["sales"], permissions=["people"])
    ok(save(site, ["id", "name"], expires_at="2026-03-01T13:00:00.0004+08:00"))
    return site


def test_it_ends_at_its_instant_without_any_job(site):
    site.clock.advance(minutes=59, seconds=59, milliseconds=999)
    assert keys_of(site) == ["id", "name"]
    assert [role["expires_at"] for role in report(site)["roles"]] == [END]
    site.clock.advance(milliseconds=1)
    ann = site.user("ann")
    assert keys_of(site) == []
    refused(ann.request("people"), 403, "no_export_fields")
    with pytest.raises(ProblemError) as refusal:
        site.service.lists.page(ann.caller, "people", {})
    assert refusal.value.code == "no_export_fields"
    assert report(site)["roles"] == []
    assert [account["account_id"] for account in report(site)["accounts"]] == ["1"]
    assert held(site) == ([], END)
    assert ok(site.admin.get(PATH))["scenes"][0]["expired_field_keys"] == ["id", "name"]


def test_its_rows_filters_and_higher_cap_end_and_other_roles_stay(site):
    scopes = {"sales": In("dept", [10]), "support": In("dept", [20])}
    site.host.add("bob", scopes, roles=["sales", "support"], permissions=["people"])
    bob = site.user("bob")
    ok(save(site, ["id"], role="support", max_rows=1))
    assert bob.column("people") == ["1", "2", "3", "4"]
    assert bob.column("people", {"name": "Ann"}) == ["1"]
    site.clock.advance(hours=1)
    refused(bob.request("people"), 403, "over_cap")
    refused(bob.request("people", filters={"name": "Ann"}), 403, "filter_forbidden")
    assert bob.export("people", filters={"ids": [1, 3]}) == [["Id"], ["3"]]


def test_a_save_without_it_keeps_it_and_revives_nothing(site):
    assert site.admin.grant("sales", "people", ["id", "phone"])["expires_at"] == END
    site.clock.advance(hours=1)
    refused(save(site, ["id"]), 409, "grant_expired")
    ok(site.admin.put("/roles/sales/export-limits", {"scene": "people", "max_rows": 5}))
    assert (keys_of(site), held(site)) == ([], ([], END))
    assert ok(save(site, ["id"], expires_at=LATER))["field_keys"] == keys_of(site) == ["id"]
    ok(save(site, ["id"], expires_at=None, max_rows=5))
    site.clock.advance(days=400)
    assert (keys_of(site), held(site)) == (["id"], (["id"], None))


@sqlite_only
def test_taking_every_field_away_removes_the_expiry(site):
    site.clock.advance(hours=1)
    assert site.admin.grant("sales", "people", [])["expires_at"] is None
    site.admin.grant("sales", "people", ["id"])
    assert keys_of(site) == ["id"]


@sqlite_only
def test_a_bad_time_saves_nothing(site):
    for time in ("2026-03-01T04:00:00Z", "2026-03-01T11:00:00+08:00", "0001-01-01T00:00:00+08:00"):
        refused(save(site, ["phone"], expires_at=time), 422, "expiry_in_past")
    for time in ("2030-01-01T00:00:00", "2030-01-01", "", "soon", 1900000000, "1900000000", True):
        problem = refused(save(site, ["phone"], expires_at=time), 422, "invalid_request")
        assert "with its zone" in problem["detail"]
    refused(save(site, ["phone"], expires_at="9999-12-31T23:00:00-08:00"), 422, "invalid_request")
    assert held(site) == (["id", "name"], END)
    site.clock.advance(hours=1)
    refused(save(site, ["id", "name"], expires_at=END), 422, "expiry_in_past")


@sqlite_only
def test_a_new_expiry_makes_another_managers_save_stale(site):
    tag = site.admin.get(PATH).headers["ETag"]
    ok(save(site, ["id", "name"], expires_at=LATER))
    body = {"scene": "people", "field_keys": ["id"], "expires_at": None}
    refused(site.admin.call("PUT", PATH, {"If-Match": tag}, json=body), 412, "grants_stale")


@sqlite_only
def test_python_sets_keeps_and_removes_it(site):
    def replace(**options):
        site.service.grants.replace(site.admin.caller, "sales", "people", ["id"], **options)
        return held(site)[1]

    assert replace() == END
    assert replace(expires_at=datetime(2026, 3, 2, 5, tzinfo=UTC)) == LATER
    with pytest.raises(ProblemError, match="with its zone"):
        replace(expires_at=datetime.fromisoformat("2030-01-01"))
    assert replace(expires_at="never") is None


@pytest.mark.parametrize(
    "change",
    [
        f"UPDATE {GRANTS} SET expires_at = NULL",
        f"UPDATE {GRANTS} SET expires_at = '2099-01-01 00:00:00.000000'",
        f"DELETE FROM {GRANTS}",
    ],
)
def test_a_change_in_the_database_does_not_lengthen_it(site, change):
    site.sql(change)
    assert site.admin.grant("sales", "people", ["id"])["expires_at"] == END
    site.sql(change)
    site.clock.advance(hours=1)
    assert keys_of(site) == []
    refused(save(site, ["id"]), 409, "grant_expired")


class TestTheLog:
    def test_it_has_one_event_however_many_processes_look(self, site, deploy, people, at_once):
        other = deploy(people())
        site.do_chore("expired grants")
        assert site.events("grants.expired") == []
        for one in (site, other):
            one.clock.advance(hours=1)
        with site.log_refusing_events():
            site.do_chore("expired grants")
        at_once(lambda number: (site, other)[number % 2].do_chore("expired grants"))
        ok(save(site, ["id"], expires_at=LATER))
        (event,) = site.events("grants.expired")
        assert (event["role_id"], event["before"]) == ("sales", ["id", "name"])
        assert (event["expires_at"], event["account_id"]) == (END, None)
        first, second = site.events("grants.changed")
        assert (first["expires_at"], "previous_expires_at" in first) == (END, False)
        assert (second["previous_expires_at"], second["expires_at"]) == (END, LATER)

    @sqlite_only
    def test_a_save_that_comes_before_the_job_records_it_and_all_is_in_words(self, site):
        site.clock.advance(hours=2)
        ok(save(site, ["id", "name"], expires_at=None))
        events = ok(site.security.get("/export-audit", scene="people"))["items"]
        assert [event["display"]["summary"] for event in events] == [
            "Sales: granted Id, Name; until 2026-03-01 05:00:00",
            "Sales: Id, Name expired at 2026-03-01 05:00:00",
            "Sales: no longer expires",
        ]

    @sqlite_only
    def test_a_wrong_clock_neither_ends_a_grant_for_good_nor_revives_one(self, site):
        start = site.clock.now
        site.do_chore("expired grants")
        site.clock.advance(days=400)
        site.do_chore("expired grants")
        site.clock.now = start
        site.do_chore("expired grants")
        assert keys_of(site) == ["id", "name"]
        site.clock.advance(hours=1)
        site.do_chore("expired grants")
        site.clock.now = start
        assert keys_of(site) == []


@sqlite_only
class TestFiles:
    @pytest.fixture
    def grants(self, site, command, monkeypatch):
        client = httpx2.Client
        monkeypatch.setattr(
            httpx2, "Client", lambda **options: client(transport=site.http._transport, **options)
        )
        return lambda *arguments: command("grants", *arguments, "--token", "admin").stdout

    @pytest.fixture
    def apply(self, grants, tmp_path):
        def apply(text, *options):
            path = tmp_path / "grants.toml"
            path.write_text(text)
            return grants("apply", path, *options)

        return apply

    def test_a_file_sets_keeps_and_removes_it(self, site, grants, apply):
        entry = "[sales.people]\nfields = ['id']\n"
        apply(entry)
        assert held(site) == (["id"], END)
        assert "→ 2026-03-02T13:00:00+08:00" in apply(
            f"{entry}expires_at = 2026-03-02T13:00:00+08:00"
        )
        dumped = tomllib.loads(grants("dump"))["sales"]["people"]
        assert timestamp(dumped["expires_at"]) == LATER
        for options in ([], ["--dry-run"]):
            with pytest.raises(ExportGateError, match="not in the future"):
                apply(f"{entry}expires_at = 2020-01-01T00:00:00Z", *options)
        with pytest.raises(ExportGateError, match="with its zone"):
            apply(f"{entry}expires_at = 2030-01-01T00:00:00")
        apply(f"{entry}expires_at = 'never'")
        assert held(site) == (["id"], None)

    def test_a_file_with_an_expired_grant_stays_usable_and_revives_nothing(
        self, site, grants, apply
    ):
        site.clock.advance(hours=1)
        dumped = grants("dump")
        assert apply(dumped) == "Changes made: 0.\n"
        assert "cap none → 3" in apply(dumped.replace("expires_at", "max_rows = 3\nexpires_at"))
        with pytest.raises(ExportGateError, match="not in the future"):
            apply(dumped.replace('"name"', '"phone"'))
        with pytest.raises(ExportGateError, match="has expired"):
            apply("[sales.people]\nfields = ['id', 'name']\nmax_rows = 3")
        changes = [{"role_id": "sales", "scene": "people", "field_keys": ["id"]}]
        answer = site.admin.call("PATCH", "/export-grants", json={"changes": changes})
        refused(answer, 409, "grant_expired")
        assert (keys_of(site), held(site)) == ([], ([], END))

    def test_a_file_does_not_undo_an_expiry_that_was_shortened_since(self, site, grants, apply):
        dumped = grants("dump")
        site.host.add("hr", permissions=[Permission.MANAGE_GRANTS])
        body = {"scene": "people", "field_keys": ["id", "name"], "expires_at": "2026-03-01T04:30Z"}
        ok(site.user("hr").put(PATH, body))
        with pytest.raises(ExportGateError, match="Sample hr has changed"):
            apply(dumped)


def copy_database(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


@sqlite_only
@pytest.mark.parametrize(
    ("is_signed", "hours_in_backup", "hours_since", "hours_after_restore"),
    [(True, None, 1, 1), (True, 1, 2, 2), (False, None, 1, 1), (False, 1, 2, 1)],
)
def test_a_restore_keeps_an_expiry_and_lengthens_one_only_on_proof(
    deploy, people, place, command, is_signed, hours_in_backup, hours_since, hours_after_restore
):
    now = system_clock()  # The command goes by the real clock.

    def start():
        site = deploy(people())
        site.clock.now = now
        site.host.add("ann", roles=["sales"], permissions=["people"])
        return site

    def after(hours):
        return hours and timestamp(now + timedelta(hours=hours))

    state = place["data_dir"] / "state.db"
    backup = place["data_dir"].parent / "backup.db"
    site = start()
    ok(save(site, ["id"], expires_at=after(hours_in_backup)))
    site.do_chores()
    copy_database(state, backup)
    ok(save(site, ["id"], expires_at=after(hours_since)))
    site.do_chore("audit file")
    shipped = site.gate.settings.shipped_file
    unsigned = shipped.read_bytes()
    site.close()
    site.close = lambda: None
    if not is_signed:
        shipped.write_bytes(unsigned)
    copy_database(backup, state)
    assert command("restored", "--reason", "a crash").exit_code == 0

    site = start()
    assert held(site) == (["id"], after(hours_after_restore))
    site.clock.advance(hours=hours_after_restore)
    assert keys_of(site) == []
