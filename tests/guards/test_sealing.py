"""Saves of grants are whole and see each other. Writing to the state database gains nothing."""

import httpx2
import pytest

from exportgate import ExportGateError, Permission, Role
from exportgate.cli import doctor
from tests.support.site import ok, refused

GRANTS, CAPS = "tb_role_export_field_permission", "tb_role_export_limit"
FIELDS = "/roles/sales/export-fields"


def held(site, role="sales"):
    scene = ok(site.admin.get(f"/roles/{role}/export-fields"))["scenes"][0]
    return scene["field_keys"], scene["max_rows"]


def save(user, keys, tag=None, **members):
    body = {"scene": "clients", "field_keys": keys, **members}
    return user.call("PUT", FIELDS, json=body, headers={"If-Match": tag} if tag else {})


class TestSaves:
    def test_a_stale_save_gives_nothing_back(self, site):
        tag = site.admin.get(FIELDS).headers["ETag"]
        first = save(site.admin, ["id"], tag)
        refused(save(site.admin, ["id", "phone", "salary"], tag), 412, "grants_stale")
        limit = {"json": {"scene": "clients", "max_rows": 1}, "headers": {"If-Match": tag}}
        refused(site.admin.call("PUT", "/roles/sales/export-limits", **limit), 412, "grants_stale")
        assert held(site) == (["id"], None)
        assert first.headers["ETag"] == site.admin.get(FIELDS).headers["ETag"]
        site.admin.grant("support", "clients", ["id"])  # Another role's change makes nothing stale.
        ok(save(site.admin, ["id"], f"W/{first.headers['ETag']}", max_rows=5))
        refused(save(site.admin, ["id"], first.headers["ETag"], max_rows=None), 412, "grants_stale")

    def test_of_saves_at_once_from_one_state_one_wins(self, site, at_once):
        tag = site.admin.get(FIELDS).headers["ETag"]
        answers = at_once(lambda n: save(site.admin, ["id"], tag, max_rows=n))
        (winner,) = [answer.json() for answer in answers if answer.is_success]
        assert held(site) == (["id"], winner["max_rows"])

    def test_fields_and_cap_are_saved_together_or_not_at_all(self, site):
        ok(save(site.admin, ["id"], max_rows=5))
        refused(save(site.admin, ["nothing"], max_rows=None), 422, "unknown_field")
        site.sql("ALTER TABLE tb_export_audit_event RENAME COLUMN trace_id TO broken")
        refused(save(site.admin, ["id", "phone"], max_rows=None), 503, "state_unavailable")
        site.sql("ALTER TABLE tb_export_audit_event RENAME COLUMN broken TO trace_id")
        assert held(site) == (["id"], 5)
        ok(save(site.admin, ["phone"]))
        assert held(site) == (["phone"], 5)


class TestFiles:
    @pytest.fixture
    def grants(self, site, command, monkeypatch):
        client = httpx2.Client
        monkeypatch.setattr(
            httpx2, "Client", lambda **options: client(transport=site.http._transport, **options)
        )
        return lambda *arguments, token="admin": (
            command("grants", *arguments, "--token", token).stdout
        )

    @pytest.mark.lengthy
    def test_a_file_of_many_roles_is_applied_whole_and_locks_nobody_out(
        self, site, grants, tmp_path
    ):
        site.host.roles += [Role(f"r{n}", f"Role {n}") for n in range(170)]
        entries = [
            f"[r{n}.{scene}]\nfields = ['id']\nmax_rows = 9\n"
            for n in range(170)
            for scene in ("clients", "leads")
        ]
        (path := tmp_path / "grants.toml").write_text("".join(entries))
        assert grants("apply", path).endswith("Changes made: 682.\n")
        assert (held(site), held(site, "r169")) == (([], None), (["id"], 9))
        assert grants("apply", path) == "Changes made: 0.\n"

    def test_a_file_does_not_undo_what_someone_changed_after_its_dump(self, site, grants, tmp_path):
        site.host.add("hr", permissions=[Permission.MANAGE_GRANTS])
        grants("dump", "--out", path := tmp_path / "grants.toml")
        dumped = path.read_text()
        for keys in (
            "'id'",
            "'id', 'phone'",
        ):  # Its own author may edit and apply it again and again.
            path.write_text(f"{dumped}[support.clients]\nfields = [{keys}]\n")
            grants("apply", path)
        site.user("hr").grant("sales", "clients", ["id"])
        path.write_text(grants("dump").replace('"id",\n]', '"id",\n]\nmax_rows = 5', 1))
        grants("apply", path)
        path.write_text(dumped)
        for options in ([], ["--dry-run"]):
            with pytest.raises(ExportGateError, match="Sample hr has changed the role 'sales'"):
                grants("apply", path, *options)
        assert (held(site), held(site, "support")) == ((["id"], 5), (["id", "phone"], None))
        grants("apply", path, "--force")
        assert (held(site), held(site, "support")) == ((["id", "phone"], None), ([], None))

    def test_a_change_between_its_read_and_its_write_saves_nothing(self, site):
        tag = site.admin.get("/export-grants").headers["ETag"]
        site.admin.grant("sales", "clients", ["id"])
        body = {"changes": [{"role_id": "support", "scene": "clients", "field_keys": ["id"]}]}
        refused(
            site.admin.call("PATCH", "/export-grants", json=body, headers={"If-Match": tag}),
            412,
            "grants_stale",
        )
        body["changes"].append({"role_id": "nobody", "scene": "clients", "field_keys": []})
        refused(site.admin.call("PATCH", "/export-grants", json=body), 404, "role_not_found")
        assert held(site, "support") == ([], None)


class TestWritingToTheDatabase:
    def header(self, site):
        return site.bob.export("clients", filters={"max": 1})[0]

    def test_an_inserted_grant_adds_no_column_and_doctor_names_it(self, site, command, monkeypatch):
        columns = "created_at, updated_at, creator, updater, role_id, scene"
        site.sql(
            f"INSERT INTO {GRANTS} ({columns}, field_key)"
            f" SELECT {columns}, 'salary' FROM {GRANTS} WHERE id = 1"
        )
        assert (self.header(site), held(site)) == (["Id", "Phone"], (["id", "phone"], None))
        assert (
            "salary"
            not in site.security.get("/export-audit/access-report").json()["items"][0]["roles"][0][
                "field_keys"
            ]
        )
        monkeypatch.setattr(doctor, "load_gate", lambda _: site.gate)
        assert (
            "salary of 'clients' is in the table for the role 'sales'" in command("doctor").stdout
        )

    def test_nor_does_a_revoked_one_that_is_put_back_with_a_copy_of_its_event(self, site):
        site.admin.grant("sales", "clients", ["id"])
        site.sql(f"UPDATE {GRANTS} SET deleted_at = NULL")
        site.sql(
            "INSERT INTO tb_export_audit_event (seq, hash, body, seal, tenant, type)"
            " SELECT 100, hash, body, seal, tenant, type FROM tb_export_audit_event WHERE seq = 1"
        )
        assert self.header(site) == ["Id"]

    @pytest.mark.parametrize("change", [f"DELETE FROM {CAPS}", f"UPDATE {CAPS} SET max_rows = 99"])
    def test_a_cap_stays(self, site, change):
        ok(save(site.admin, ["id"], max_rows=1))
        site.sql(change)
        refused(site.bob.request("clients", filters={"max": 2}), 403, "over_cap")

    @pytest.mark.parametrize(
        "change",
        [
            "request_json = replace(request_json, '6000', '1')",
            "request_json = replace(request_json, 'stock', 'a harmless one')",
            "request_json = replace(request_json, 'csv', 'xlsx')",
            "row_count = 1",
            "row_count = 1, counted_rows = 1",
            "owner_name = 'Someone trusted'",
            "guards = '[]'",
        ],
    )
    def test_an_approver_is_never_shown_what_was_not_asked(self, site, change):
        shown_first, approved_blindly, honest = (
            site.bob.submit("clients", filters={"max": 6000}, reason="stock") for _ in range(3)
        )
        changing = f"UPDATE tb_export_task SET {change} WHERE id = :id"
        site.sql(changing, id=approved_blindly["id"])
        refused(
            site.security.post(f"/export-tasks/{approved_blindly['id']}/approve"),
            409,
            "wrong_status",
        )
        site.sql(changing, id=shown_first["id"])
        assert [task["id"] for task in ok(site.security.get("/export-approvals"))["items"]] == [
            honest["id"]
        ]
        assert [event["code"] for event in site.events("export.failed")] == ["snapshot_damaged"] * 2

    def test_a_finished_file_cannot_be_taken_over(self, site):
        theirs, own = (
            user.finish(user.submit("clients", filters={"max": 2}))
            for user in (site.admin, site.bob)
        )
        ((key,),) = site.sql("SELECT file_key FROM tb_export_task WHERE id = :id", id=theirs["id"])
        site.sql("UPDATE tb_export_task SET owner_id = 'bob', file_key = :key", key=key)
        for task in (theirs, own):
            refused(
                site.bob.post(f"/export-tasks/{task['id']}/download-ticket"),
                500,
                "snapshot_damaged",
            )
