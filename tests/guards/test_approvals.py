"""When approval is needed, who may give it, and how far it reaches."""

import pytest

from exportgate import ALL, In, Permission, Policy
from tests.support.files import read
from tests.support.site import UNENCRYPTED, ok, refused

LARGE = {"max": 5001}


def decide(user, task, action="approve", body=None):
    return user.post(f"/export-tasks/{task['id']}/{action}", body)


def waiting(site, filters=LARGE, **members):
    task = site.bob.submit("clients", filters=filters, **members)
    assert task["status"] == "awaiting_approval"
    return task


def rerun(user, task):
    return user.with_step_up(
        lambda proof: user.post(f"/export-tasks/{task['id']}/rerun", headers=proof)
    )


def test_an_approver_sees_all_and_nothing_runs_before(guarded, mail, gateway):
    site = guarded(**mail.settings, alert_url=f"json://{gateway.address}/group")
    site.host.add("bob", roles=["sales"], permissions=["clients"], email="bob@example.com")
    assert refused(site.bob.request("clients", filters=LARGE), 403, "step_up_required")[
        "needs_approval"
    ]
    task = waiting(site, reason="年审\nSubject: forged")
    assert not site.service.work()
    refused(site.bob.post(f"/export-tasks/{task['id']}/download-ticket"), 409, "wrong_status")
    (seen,) = ok(site.security.get("/export-approvals"))["items"]
    assert (seen["requester"], seen["reason"]) == (
        {"id": "bob", "name": "Sample bob"},
        "年审\nSubject: forged",
    )
    assert (seen["filters"], seen["columns"], seen["row_count"]) == (LARGE, ["Id", "Phone"], 5001)
    assert "more than 5,000" in seen["guards"][-1]["detail"]

    assert ok(decide(site.security, task, body={"comment": "fine"}))["status"] == "pending"
    assert len(read(site.bob.download(task), "csv")) == 5002
    assert site.bob.task(task)["decision"]["name"] == "Sample security"
    refused(
        site.security.post(f"/export-tasks/{task['id']}/download-ticket"), 404, "task_not_found"
    )
    (approved,) = site.events("export.approved")
    assert (approved["trace_id"], approved["account_id"], approved["comment"]) == (
        task["trace_id"],
        "security",
        "fine",
    )
    site.do_chores()
    site.do_chores()
    (wanted,) = mail.to("security@example.com")
    assert "5,001 rows" in wanted
    assert "年审 Subject: forged" in wanted
    assert [text.splitlines()[0] for text in mail.to("bob@example.com")] == [
        "Your export was approved",
        "Your export is ready",
    ]
    assert [sent["title"] for sent in gateway.to("/group")] == [
        "An export by Sample bob awaits approval"
    ]


def test_plain_values_need_approval_and_five_thousand_rows_do_not(guarded):
    site = guarded(policy=UNENCRYPTED)
    ok(site.bob.request("clients", filters={"max": 5000}), 202)
    site.admin.grant("sales", "clients", ["phone.full"])
    assert waiting(site, {"ids": [1]}, plain=True)["guards"][-1]["code"] == "plain_text"


@pytest.mark.lengthy
def test_the_daily_allowance_holds_against_requests_made_at_once(guarded, at_once):
    site = guarded(max_unfinished_tasks=50)
    answers = at_once(
        lambda n: site.bob.request(["clients", "leads"][n % 2], filters={"max": 4000})
    )
    assert sorted(answer.status_code for answer in answers) == [202] * 5 + [403] * 15
    task = waiting(site, {"ids": [1]})
    assert "20,001" in task["guards"][-1]["detail"]
    site.clock.advance(hours=24)
    ok(site.bob.request("clients", filters={"max": 4000}), 202)


def test_only_another_approver_of_the_tenant_decides(site):
    site.host.add("bob", roles=["sales"], permissions=["clients", Permission.APPROVE])
    site.host.add("foreign", super_admin=True, tenant="other")
    task, small = waiting(site), site.bob.submit("clients", filters={"ids": [1]})
    for action in ("approve", "reject"):
        refused(decide(site.bob, task, action), 403, "own_request")
        refused(decide(site.ann, task, action), 403, "permission_denied")
        refused(decide(site.user("foreign"), task, action), 404, "task_not_found")
        refused(decide(site.security, small, action), 404, "task_not_found")
    for user in (site.bob, site.user("foreign")):
        assert ok(user.get("/export-approvals"))["items"] == []


def test_a_one_admin_site_is_told_at_once_or_turns_self_approval_on(guarded):
    site = guarded()
    del site.host.accounts["security"]
    assert "nobody else" in refused(site.admin.request("clients"), 403, "no_approver")["detail"]
    site = guarded(policy=Policy(self_approval=True))
    del site.host.accounts["security"]
    ok(decide(site.admin, site.admin.submit("clients")))
    assert site.events("export.approved")[0]["own_request"]


def test_of_twenty_decisions_at_once_one_wins(site, at_once):
    task = waiting(site)
    answers = at_once(
        lambda n: decide(
            [site.security, site.admin][n % 2], task, ["approve", "reject"][n % 3 == 0]
        )
    )
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 19
    assert len(site.events("export.approved") + site.events("export.rejected")) == 1
    refused(decide(site.security, task), 409, "wrong_status")


def test_a_rejected_or_cancelled_request_stays_so(site):
    rejected, cancelled = waiting(site), waiting(site)
    assert (
        ok(decide(site.security, rejected, "reject", {"comment": "too many"}))["status"]
        == "rejected"
    )
    ok(decide(site.bob, cancelled, "cancel"))
    for task in (rejected, cancelled):
        refused(decide(site.security, task), 409, "wrong_status")
        refused(decide(site.bob, task, "rerun"), 409, "wrong_status")
    assert not site.service.work()


def test_requests_and_approvals_expire_after_a_day(site):
    unanswered, approved = waiting(site), waiting(site)
    ok(decide(site.security, approved))
    site.clock.advance(hours=24)
    refused(decide(site.security, unanswered), 409, "wrong_status")
    assert ok(site.security.get("/export-approvals"))["items"] == []
    assert site.bob.task(unanswered)["status"] == "expired"
    assert site.bob.finish(approved)["error"]["code"] == "approval_lapsed"
    site.service.sweep()
    assert [ok(rerun(site.bob, task), 202)["status"] for task in (unanswered, approved)] == [
        "awaiting_approval"
    ] * 2


def test_the_owner_must_still_be_active_and_have_access(site):
    task = waiting(site)
    site.host.add("bob", roles=["sales"])
    refused(decide(site.security, task), 409, "owner_inactive")
    del site.host.accounts["bob"]
    refused(decide(site.security, task), 409, "owner_inactive")
    ok(decide(site.security, task, "reject"))


def test_editing_the_table_approves_nothing(site):
    task = waiting(site)
    site.sql("UPDATE tb_export_task SET status = 'pending', expires_at = NULL")
    site.sql(
        "UPDATE tb_export_approval SET decision = :decision,"
        " approved_at = (SELECT created_at FROM tb_export_task)",
        decision='{"account_id": "security", "name": "S", "comment": null, "at": "now"}',
    )
    step = "SELECT id, 'dispatch', 0, '{}', created_at FROM tb_export_task"
    site.sql(f"INSERT INTO tb_export_step (task_id, stage, number, input, due_at) {step}")
    assert site.bob.finish(task)["error"]["code"] == "approval_lapsed"


@pytest.mark.parametrize(
    ("approved", "more", "error"),
    [(6000, 600, None), (6000, 601, "rows_grew"), (5000, 1, "rows_grew")],
)
def test_rows_may_grow_a_tenth_past_an_approval_and_never_past_a_threshold(
    db, site, client, approved, more, error
):
    task = site.bob.submit("clients", filters={"max": approved})
    db.insert(client, [(-n, 2, None, 0) for n in range(more)])
    assert (site.bob.finish(site.approved(task))["error"] or {}).get("code") == error


class TestRerun:
    @pytest.fixture
    def missed(self, site):
        """An approved export whose file expired while its owner was away."""
        task = site.bob.finish(site.approved(waiting(site)))
        site.clock.advance(hours=1)
        return task

    @pytest.mark.lengthy
    def test_an_approval_covers_one_rerun(self, db, site, client, missed):
        db.insert(client, [(-n, 2, None, 0) for n in range(500)])
        assert not refused(decide(site.bob, missed, "rerun"), 403, "step_up_required")[
            "needs_approval"
        ]
        again = ok(rerun(site.bob, missed), 202)
        assert (again["status"], again["rerun_of"], again["decision"]["account_id"]) == (
            "pending",
            missed["id"],
            "security",
        )
        assert site.bob.finish(again)["row_count"] == 5501
        site.clock.advance(hours=1)
        assert [ok(rerun(site.bob, task), 202)["status"] for task in (missed, again)] == [
            "awaiting_approval"
        ] * 2

    @pytest.mark.slow
    def test_of_twenty_reruns_at_once_one_is_covered(self, guarded, missed, at_once):
        site = guarded(max_unfinished_tasks=50)
        site.clock.advance(hours=1)
        path = f"/export-tasks/{missed['id']}/rerun"
        proofs = [site.bob.prove(site.bob.post(path).json()) for _ in range(20)]
        statuses = [
            ok(answer, 202)["status"]
            for answer in at_once(lambda proof: site.bob.post(path, headers=proof), proofs)
        ]
        assert sorted(statuses) == ["awaiting_approval"] * 19 + ["pending"]

    @pytest.mark.parametrize("change", ["columns", "scope", "rows", "time"])
    def test_any_change_needs_a_new_approval(self, db, site, client, missed, change):
        if change == "columns":
            site.admin.grant("sales", "clients", ["id", "phone", "salary"])
        elif change == "scope":
            site.host.scopes["bob"] = In("dept", [1, 2])
        elif change == "rows":
            db.insert(client, [(-n, 2, None, 0) for n in range(501)])
        else:
            site.clock.advance(hours=23)
        assert ok(rerun(site.bob, missed), 202)["status"] == "awaiting_approval"

    def test_one_downloaded_byte_uses_the_approval_up(self, site):
        task = site.bob.finish(site.approved(waiting(site)))
        refused(decide(site.bob, task, "rerun"), 409, "wrong_status")
        assert (
            site.bob.call("GET", site.bob.ticket(task), headers={"Range": "bytes=0-0"}).status_code
            == 206
        )
        site.clock.advance(hours=1)
        assert ok(rerun(site.bob, task), 202)["status"] == "awaiting_approval"

    def test_a_proof_for_the_request_is_none_for_the_rerun_and_the_task_is_the_owners(
        self, site, missed
    ):
        proof = site.bob.prove(site.bob.request("clients", filters=LARGE).json())
        refused(
            site.bob.post(f"/export-tasks/{missed['id']}/rerun", headers=proof),
            403,
            "step_up_required",
        )
        refused(decide(site.admin, missed, "rerun"), 404, "task_not_found")


class TestCaps:
    def cap(self, site, role, rows):
        return site.admin.put(
            f"/roles/{role}/export-limits", {"scene": "clients", "max_rows": rows}
        )

    def test_over_the_cap_is_refused_by_creation_by_rerun_and_at_dispatch(self, db, site, client):
        earlier = site.bob.finish(site.bob.submit("clients", filters={"max": 11}))
        site.clock.advance(hours=1)
        ok(self.cap(site, "sales", 10))
        assert (
            "10 "
            in refused(site.bob.request("clients", filters={"max": 11}), 403, "over_cap")["detail"]
        )
        refused(decide(site.bob, earlier, "rerun"), 403, "over_cap")
        assert (
            len(site.bob.column("clients", {"max": 10}))
            == len(site.bob.column("leads", {"max": 11})) - 1
            == 10
        )
        task = site.bob.submit("clients", filters={"max": 10})
        db.insert(client, [(0, 2, None, 0)])
        assert site.bob.finish(task)["error"]["code"] == "rows_grew"

    def test_a_field_has_the_largest_cap_of_its_roles_and_an_export_the_least_of_its_fields(
        self, site
    ):
        site.host.add("bob", ALL, roles=["sales", "support"], permissions=["clients"])

        def allowed():
            statuses = [
                site.bob.request("clients", filters={"max": rows}).status_code
                for rows in (10, 20, 21)
            ]
            site.work()
            return statuses.count(202)

        ok(self.cap(site, "sales", 10))
        assert allowed() == 1
        site.admin.grant("support", "clients", ["id"])
        assert allowed() == 1, "only the capped role grants the phone"
        site.admin.grant("support", "clients", ["id", "phone.full"])
        assert allowed() == 3
        ok(self.cap(site, "support", 20))
        assert allowed() == 2

    def test_plain_values_have_the_cap_of_the_roles_that_grant_them(self, guarded):
        site = guarded(policy=UNENCRYPTED)
        site.host.add("bob", ALL, roles=["sales", "support"], permissions=["clients"])
        site.admin.grant("support", "clients", ["phone.full"])
        ok(self.cap(site, "support", 2))
        ok(site.bob.request("clients", filters={"max": 3}), 202)
        refused(site.bob.request("clients", filters={"max": 3}, plain=True), 403, "over_cap")

    def test_the_cap_tells_nothing_of_a_guarded_count_before_the_approval(self, site):
        site.admin.grant("sales", "clients", ["id", "phone.full"])
        ok(self.cap(site, "sales", 1))
        over, under = (
            site.bob.submit("clients", filters={"ids": [1, 2], "phone": part})
            for part in ("138", "999")
        )
        shown = ("status", "row_count", "approved_rows", "guards", "columns")
        assert [over[member] for member in shown] == [under[member] for member in shown]
        seen = {task["id"]: task for task in ok(site.security.get("/export-approvals"))["items"]}[
            over["id"]
        ]
        assert (seen["row_count"], seen["guards"][-1]["code"]) == (2, "over_limit")
        assert site.bob.finish(site.approved(over))["error"]["code"] == "over_cap"
        assert site.bob.finish(site.approved(under))["status"] == "completed"

    def test_a_count_that_only_step_up_guards_is_refused_after_it(self, site):
        site.admin.grant("sales", "clients", ["id", "salary"])
        ok(self.cap(site, "sales", 1))
        filters = {"max": 5, "earns": 2}
        proof = site.bob.prove(
            refused(site.bob.request("clients", filters=filters), 403, "step_up_required")
        )
        refused(site.bob.request("clients", filters=filters, headers=proof), 403, "over_cap")

    def test_caps_are_managed_beside_the_grants_and_audited(self, site):
        for rows in (10, None, 7):
            assert ok(self.cap(site, "sales", rows)) == {"scene": "clients", "max_rows": rows}
        for rows in (-1, 1.5, True, "many"):
            refused(self.cap(site, "sales", rows), 422, "invalid_request")
        refused(self.cap(site, "nobody", 1), 404, "role_not_found")
        assert [
            item["max_rows"] for item in ok(site.admin.get("/roles/sales/export-limits"))["items"]
        ] == [7, None]
        assert ok(site.admin.get("/roles/sales/export-limits", scene="clients"))["max_rows"] == 7
        assert [(event["before"], event["after"]) for event in site.events("limits.changed")] == [
            (None, 10),
            (10, None),
            (None, 7),
        ]
