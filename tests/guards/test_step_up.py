"""When step-up is needed, and that a proof serves one request of one login, once."""

import re

import pytest

from exportgate import In, Policy, SetupError
from tests.support.host import PASSWORD
from tests.support.site import ok, refused

FULL = {"scene": "clients", "format": "csv"}


def challenge(user, body=FULL, proof=None):
    return refused(user.create(body, proof), 403, "step_up_required")


def verify(user, asked, secret=PASSWORD, method="password"):
    return user.post(
        f"/export-step-ups/{asked['challenge_id']}/verify", {"method": method, "secret": secret}
    )


def proof_for(user, body=FULL):
    return ok(verify(user, challenge(user, body)))["proof"]


def asks(user, filters, scene="clients"):
    """Whether this request needs step-up. If not, it is carried out."""
    answer = user.request(scene, filters=filters)
    if answer.status_code == 202:
        user.download(answer.json())
        return False
    return bool(refused(answer, 403, "step_up_required"))


def test_the_challenge_says_why_and_the_audit_says_how(site):
    asked = challenge(site.ann)
    assert (asked["methods"], asked["row_count"], asked["needs_approval"]) == (
        ["password"],
        200,
        False,
    )
    assert "90% or more" in asked["detail"]
    assert site.sql("SELECT id FROM tb_export_task") == []
    task = ok(site.ann.create(FULL, ok(verify(site.ann, asked))["proof"]), 202)
    (requested,) = site.events("export.requested")
    assert requested["step_up"] == {"method": "password"} | {
        name: asked[name] for name in ("challenge_id", "trace_id")
    }
    message = {"code": "guard.full_export", "parameters": {"share": 0.9}}
    assert task["guards"] == asked["guards"]
    assert requested["guards"] == [task["guards"][0] | {"message": message}]
    assert [guard["code"] for guard in task["guards"]] == ["full_export"]
    assert PASSWORD not in repr(site.events())


def test_full_is_over_a_hundred_rows_and_nine_tenths_of_the_scope(site):
    assert asks(site.ann, {"min": 1})
    assert asks(site.ann, {"max": 180})
    assert not asks(site.ann, {"max": 179})
    for size, needed in [(100, False), (100, False), (101, True)]:
        site.host.scopes["bob"] = In("self", range(1, size + 1))
        assert asks(site.bob, {}) == needed


@pytest.mark.slow
def test_two_halves_are_a_whole_for_twenty_four_hours(site):
    assert not asks(site.ann, {"max": 100})
    assert not asks(site.ann, {"min": 101}, "leads")
    site.clock.advance(hours=23)
    assert asks(site.ann, {"min": 101})
    site.ann.file("clients", filters={"min": 101})
    assert not asks(site.ann, {"max": 79})
    site.clock.advance(hours=1)
    assert not asks(site.ann, {"min": 101})


def test_parts_asked_for_at_once_do_not_add_up_to_a_whole(site, at_once):
    answers = at_once(
        lambda n: site.ann.request("clients", filters={"min": n * 50 + 1, "max": n * 50 + 50}),
        range(4),
    )
    assert sorted(answer.status_code for answer in answers) == [202, 202, 202, 403]


def test_what_never_left_does_not_count(site):
    task = site.ann.submit("clients", filters={"max": 150})
    ok(site.ann.post(f"/export-tasks/{task['id']}/cancel"))
    site.ann.finish(ok(site.ann.request("clients", filters={"max": 150}), 202))
    site.clock.advance(minutes=30)
    assert not asks(site.ann, {"max": 150})


def test_an_export_cannot_grow_into_a_full_one(db, site, client):
    task = ok(site.ann.request("clients", filters={"min": 22}), 202)
    db.execute(client.update().where(client.c.id == 201).values(dept=1))
    assert site.ann.finish(task)["error"]["code"] == "rows_grew"


def test_a_sensitive_field_needs_it_for_one_row(site):
    assert not asks(site.ann, {"ids": [1]})
    site.admin.grant("sales", "clients", ["salary"])
    assert (
        "Salary"
        in refused(site.ann.request("clients", filters={"ids": [1]}), 403, "step_up_required")[
            "detail"
        ]
    )


def test_a_proof_is_for_one_login_one_request_and_one_use(site):
    proof, other_login = proof_for(site.ann), site.user("ann/other")
    unverified = challenge(site.ann)
    refused(verify(other_login, unverified), 404, "challenge_not_found")
    site.host.scopes["bob"] = site.host.scopes["ann"]
    changes = [
        {"format": "xlsx"},
        {"scene": "leads"},
        {"query": {"filters": {"min": 2}}},
        {"reason": "x"},
        {"csv_profile": "raw"},
    ]
    for user, body, given in [
        (other_login, FULL, proof),
        (site.bob, FULL, proof),
        *((site.ann, FULL | change, proof) for change in changes),
        (site.ann, FULL, proof[:-1]),
        (site.ann, FULL, unverified["challenge_id"]),
        (site.ann, FULL, unverified["challenge_id"] + proof[32:]),
    ]:
        assert challenge(user, body, given)["proof_rejected"]
    site.admin.grant("sales", "clients", ["id", "salary"])
    challenge(site.ann, FULL, proof)
    site.admin.grant("sales", "clients", ["id", "phone"])
    ok(site.ann.create(FULL, proof), 202)
    challenge(site.ann, FULL, proof)


def test_challenges_and_proofs_are_short_lived(site):
    asked, proof = challenge(site.ann), proof_for(site.ann)
    site.clock.advance(minutes=2)
    challenge(site.ann, FULL, proof)
    site.clock.advance(minutes=3)
    refused(verify(site.ann, asked), 404, "challenge_not_found")


@pytest.mark.slow
def test_of_twenty_uses_at_once_one_wins(site, at_once):
    asked = challenge(site.ann)
    (proof,) = [
        answer.json()["proof"]
        for answer in at_once(lambda _: verify(site.ann, asked))
        if answer.is_success
    ]
    assert (
        sorted(answer.status_code for answer in at_once(lambda _: site.ann.create(FULL, proof)))
        == [202] + [403] * 19
    )


def test_five_wrong_tries_lock_and_alert_even_when_sent_at_once(guarded, mail, at_once):
    site = guarded(**mail.settings)
    answers = at_once(
        lambda asked: verify(site.ann, asked, "wrong"), [challenge(site.ann) for _ in range(2)] * 10
    )
    assert sorted(answer.status_code for answer in answers) == [403] * 5 + [429] * 15
    refused(site.user("ann/other").create(FULL), 429, "step_up_locked")
    assert (len(site.events("step_up.failed")), len(site.events("step_up.locked"))) == (5, 1)
    site.do_chores()
    (alert,) = [text for text in mail.to("security@example.com") if "is locked" in text]
    assert "Sample ann" in alert
    site.clock.advance(minutes=15)
    proof_for(site.ann)


def test_a_host_that_raises_for_a_wrong_password_gives_no_free_guesses(site):
    asked, site.host.check_password = challenge(site.ann), lambda *_: 1 / 0
    assert [verify(site.ann, asked, "wrong").status_code for _ in range(6)] == [503] * 5 + [429]
    assert (len(site.events("step_up.failed")), len(site.events("step_up.locked"))) == (5, 1)


def test_a_code_arrives_by_smtp_and_lasts_sixty_seconds(guarded, mail):
    site = guarded(**mail.settings)
    asked = challenge(site.ann)
    assert (asked["methods"], challenge(site.bob)["methods"]) == (
        ["password", "email"],
        ["password"],
    )
    path = f"/export-step-ups/{asked['challenge_id']}/code"

    def new_code():
        ok(site.ann.post(path, {"method": "email"}))
        return re.search(r"\d{6}", mail.to("ann@example.com")[-1])[0]

    refused(verify(site.ann, asked, "", "email"), 403, "step_up_failed")
    refused(site.ann.post(path, {"method": "sms"}), 422, "method_unavailable")
    code = new_code()
    refused(site.ann.post(path, {"method": "email"}), 429, "code_too_soon")
    site.clock.advance(seconds=60)
    refused(verify(site.ann, asked, code, "email"), 403, "step_up_failed")
    code = new_code()
    assert not re.search(rf"\b{code}\b", site.everything_stored())
    site.clock.advance(seconds=59)
    refused(verify(site.ann, challenge(site.ann), code, "email"), 403, "step_up_failed")
    ok(
        site.ann.create(
            FULL, ok(verify(site.ann, asked, f" {code[:3]} {code[3:]}", "email"))["proof"]
        ),
        202,
    )


def test_a_code_arrives_by_sms_in_the_callers_language(guarded, gateway):
    site = guarded(sms_url=f"json://{gateway.address}/sms/{{phone}}")
    asked = challenge(site.ann)
    path = f"/export-step-ups/{asked['challenge_id']}/code"
    gateway.down = True
    refused(site.ann.post(path, {"method": "sms"}), 503, "message_undelivered")
    gateway.down = False
    ok(site.ann.post(path, {"method": "sms"}, headers={"Accept-Language": "zh"}))
    (sent,) = gateway.to("/sms/8610000000001")
    ok(verify(site.ann, asked, re.search(r"验证码 (\d{6})", sent["message"])[1], "sms"))


def test_with_no_method_the_refusal_says_what_to_configure(site):
    site.host.has_password = lambda account: False
    detail = refused(site.ann.request("clients"), 403, "no_step_up_method")["detail"]
    assert "Identity.check_password" in detail
    assert "EXPORTGATE_SMTP_URL" in detail


def test_a_scene_can_have_its_own_policy(guarded):
    site = guarded(policy=Policy(scenes={"leads": {"full_rows": None}}))
    assert (asks(site.ann, {}), asks(site.ann, {}, "leads")) == (True, False)


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_wrong_policy_or_channel_stops_start_up(guarded):
    for options, message in [
        (lambda: {"policy": Policy(scenes={"leeds": {}})}, "'leeds', which is not declared"),
        (lambda: {"policy": Policy(scenes={"leads": {"full": 1}})}, "sets 'full'"),
        (lambda: {"policy": Policy(scenes={"leads": {"approval_rows": "many"}})}, "number of rows"),
        (lambda: {"policy": Policy(self_approval="no")}, "True or False"),
        (lambda: {"smtp_url": "smtp://127.0.0.1"}, "EXPORTGATE_MAIL_FROM"),
        (lambda: {"sms_url": "json://127.0.0.1/"}, "{phone}"),
        (lambda: {"alert_url": "nonsense"}, "not a URL that Apprise knows"),
    ]:
        with pytest.raises(SetupError, match=message):
            guarded(**options())
