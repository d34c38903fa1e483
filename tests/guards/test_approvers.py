"""Who may approve a scene's exports, in how many steps, and what they are shown."""

import pytest

from exportgate import ALL, Approvers, In, Permission, Policy, SetupError
from tests.support.schedules import act, ask
from tests.support.site import ok, refused

LARGE = {"max": 5001}
SECURITY = Approvers.holding(Permission.APPROVE)
TWO_STEPS = [Approvers.manager(), SECURITY]


def decide(user, task, action="approve", body=None):
    return user.post(f"/export-tasks/{task['id']}/{action}", body)


def queue(user):
    return ok(user.get("/export-approvals"))["items"]


@pytest.fixture
def with_manager(guarded):
    """`max` is the manager of `bob`, and has no permission."""

    def start(policy, **options):
        site = guarded(policy=policy, **options)
        site.host.add("max", email="max@example.com")
        site.host.managers["bob"] = "max"
        site.max = site.user("max")
        return site

    return start


def test_only_the_named_approvers_of_a_scene_decide_on_it(guarded):
    site = guarded(policy=Policy(scenes={"clients": {"approvers": [Approvers.named("ann")]}}))
    client, lead = (site.bob.submit(scene, filters=LARGE) for scene in ("clients", "leads"))
    assert [task["id"] for task in queue(site.ann)] == [client["id"]]
    assert [task["id"] for task in queue(site.security)] == [lead["id"]]
    for user, task in ((site.security, client), (site.admin, client), (site.ann, lead)):
        refused(decide(user, task), 404, "task_not_found")
    refused(site.bob.get("/export-approvals"), 403, "permission_denied")
    assert ok(site.ann.get("/export-account"))["is_approver"]
    assert ok(decide(site.ann, client))["status"] == "pending"
    del site.host.accounts["ann"]
    refused(site.bob.request("clients", filters=LARGE), 403, "no_approver")


def test_two_steps_take_two_people_in_their_order(with_manager, mail):
    site = with_manager(Policy(approvers=TWO_STEPS), **mail.settings)
    assert not ok(site.max.get("/export-account"))["is_approver"]
    task = site.bob.submit("clients", filters=LARGE)
    assert ok(site.max.get("/export-account"))["is_approver"]
    assert queue(site.security) == queue(site.ann) == []
    refused(decide(site.security, task), 403, "not_your_step")
    site.do_chores()
    assert [address for address, _ in mail.messages] == ["max@example.com"]

    first = ok(decide(site.max, task, body={"comment": "mine"}))
    assert (first["status"], first["decision"]) == ("awaiting_approval", None)
    assert not site.service.work()
    refused(decide(site.max, task), 403, "not_your_step")
    site.do_chores()
    assert mail.to("security@example.com")
    (seen,) = queue(site.security)
    assert (seen["approval"]["steps"], seen["approval"]["given"][0]["comment"]) == (2, "mine")
    given = ok(decide(site.security, task))["approval"]["given"]
    assert [one["account_id"] for one in given] == ["max", "security"]
    assert site.bob.finish(task)["status"] == "completed"
    assert site.events("export.first_approval")[0]["account_id"] == "max"


def test_plain_values_can_need_more_steps_than_other_exports(with_manager):
    site = with_manager(Policy(plain_approvers=TWO_STEPS, encryption="on_request"))
    site.admin.grant("sales", "clients", ["id", "phone.full"])
    requests = [{"filters": LARGE}, {"filters": {"ids": [1]}, "plain": True}]
    requests.append({"filters": {"phone": "13800000001"}})
    steps = [site.bob.submit("clients", **one)["approval"]["steps"] for one in requests]
    assert steps == [1, 2, 2]


def test_a_request_that_could_not_be_approved_to_its_end_is_refused(with_manager):
    only_security = Approvers.named("security")
    site = with_manager(Policy(approvers=TWO_STEPS))
    site.host.scopes["ann"] = ALL
    assert "no manager" in site.ann.request("clients", filters=LARGE).json()["detail"]
    site = with_manager(Policy(approvers=[only_security, only_security]))
    refused(site.bob.request("clients", filters=LARGE), 403, "no_approver")
    site = with_manager(Policy(approvers=[SECURITY, only_security]))
    task = site.bob.submit("clients", filters=LARGE)
    assert "nobody would be left" in decide(site.security, task).json()["detail"]
    ok(decide(site.admin, task))
    assert ok(decide(site.security, task))["status"] == "pending"


def test_one_person_cannot_give_both_steps_at_once(guarded, at_once):
    site = guarded(policy=Policy(approvers=[SECURITY, SECURITY]))
    task = site.bob.submit("clients", filters=LARGE)
    answers = at_once(lambda _: decide(site.security, task), range(6))
    assert sum(answer.is_success for answer in answers) == 1
    assert site.bob.task(task)["status"] == "awaiting_approval"


def test_a_first_approval_that_is_written_into_the_database_fails_the_task(with_manager):
    site = with_manager(Policy(approvers=TWO_STEPS))
    approved, other = (site.bob.submit("clients", filters=LARGE) for _ in range(2))
    ok(decide(site.max, approved))
    copy = "(SELECT first FROM tb_export_approval WHERE task_id = :id)"
    site.sql(f"UPDATE tb_export_approval SET first = {copy}", id=approved["id"])
    refused(decide(site.security, other), 409, "wrong_status")
    assert site.bob.task(other)["error"]["code"] == "snapshot_damaged"


def test_a_schedule_takes_the_same_steps(with_manager):
    site = with_manager(Policy(approvers=TWO_STEPS))
    schedule = ok(ask(site.bob, {"ids": [1]}, scene="clients"), 201)
    assert ok(site.max.get("/export-account"))["is_approver"]
    refused(act(site.security, schedule, "approve"), 403, "not_your_step")
    assert ok(act(site.max, schedule, "approve"))["status"] == "awaiting_approval"
    refused(act(site.max, schedule, "approve"), 403, "not_your_step")
    refused(act(site.bob, schedule, "run"), 409, "wrong_status")
    assert ok(act(site.security, schedule, "approve"))["status"] == "active"


def test_an_approver_sees_recent_exports_and_what_changed_since_the_request(site):
    site.bob.export("clients", filters={"max": 7})
    site.bob.submit("clients", filters=LARGE)
    context = queue(site.security)[0]["context"]
    assert [(one["row_count"], one["downloaded"]) for one in context["recent"]] == [(7, True)]
    assert (context["recent_rows"], context["changes"]) == (7, [])
    site.clock.advance(minutes=1)
    site.admin.grant("support", "clients", ["id"])
    site.admin.grant("sales", "clients", ["id"])
    ok(site.admin.put("/roles/sales/export-limits", {"scene": "clients", "max_rows": 100}))
    site.host.scopes["bob"] = In("dept", [1])
    changes = queue(site.security)[0]["context"]["changes"]
    expected = ["Phone", "100 rows", "no longer granted: Phone", "permissions", "cap is now 100"]
    assert [part in text for part, text in zip(expected, changes, strict=True)] == [True] * 5


def test_approvers_count_as_told_only_once_a_message_has_been_sent(guarded, mail):
    silent = guarded()
    unheard = silent.bob.submit("clients", filters=LARGE)
    site = guarded(**mail.settings)
    mail.down = True
    task = site.bob.submit("clients", filters=LARGE)
    site.do_chores()
    assert not site.bob.task(task)["approvers_told"]
    mail.down = False
    site.clock.advance(minutes=1)
    site.do_chores()
    assert [site.bob.task(one)["approvers_told"] for one in (task, unheard)] == [True, False]


def test_a_late_approver_is_told_who_decided(site):
    task = site.bob.submit("clients", filters=LARGE)
    ok(decide(site.security, task, "reject"))
    detail = refused(decide(site.admin, task), 409, "wrong_status")["detail"]
    assert detail == "Sample security rejected this request at 2026-03-01 04:00 (UTC)."


@pytest.mark.parametrize("steps", [[], ["ann"], SECURITY, [SECURITY] * 3])
def test_steps_that_are_not_one_or_two_approvers_stop_start_up(steps):
    for member in ("approvers", "plain_approvers"):
        with pytest.raises(SetupError, match="one or two steps"):
            Policy(**{member: steps})
