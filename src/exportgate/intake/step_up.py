"""Step-up: proving, just now, that the person at the keyboard is the account's owner.

A challenge belongs to one login and one request. Verifying it gives a signed proof. Storing the
task uses the proof up.
"""

import secrets
import unicodedata
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import StringConstraints

from exportgate.audit import events
from exportgate.audit.events import Actor
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock
from exportgate.errors import ProblemError, problems
from exportgate.i18n import Message
from exportgate.identity import Caller, Identity, asking_host
from exportgate.intake.lockout import LOCK_MINUTES, MAX_TRIES, Lockout
from exportgate.keys import Keys
from exportgate.notify import templates
from exportgate.notify.alerts import Alerts
from exportgate.notify.channels import Medium
from exportgate.notify.outbox import Outbox
from exportgate.scenes.registry import Registry
from exportgate.state import Instant, State, metadata

CodeMethod = Literal["email", "sms"]
Method = Literal["password", CodeMethod]
Secret = Annotated[str, StringConstraints(max_length=1000)]

_CHALLENGE_LIFETIME = timedelta(minutes=5)
_CODE_LIFETIME = timedelta(seconds=60)
_PROOF_LIFETIME = timedelta(minutes=2)
_PROOF_PURPOSE = "step-up proof"

challenge_table = sa.Table(
    "tb_export_step_up",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("login", sa.Text, nullable=False, comment="A keyed hash of the token"),
    sa.Column("request", sa.Text, nullable=False, comment="A hash of all that is asked for"),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("trace_id", sa.Text, nullable=False, server_default=""),
    sa.Column("code", sa.Text, comment="A keyed hash"),
    sa.Column("code_expires_at", Instant),
    sa.Column("passed_by", sa.Text),
    sa.Column("expires_at", Instant, nullable=False),
)


@dataclass(frozen=True)
class StepUps:
    state: State
    scenes: Registry
    identity: Identity
    outbox: Outbox
    alerts: Alerts
    lockout: Lockout
    log: AuditLog
    keys: Keys
    clock: Clock

    def methods(self, caller: Caller) -> list[str]:
        methods = []
        with asking_host():
            if self.identity.has_password(caller.account):
                methods.append("password")
            if self.identity.has_trusted_addresses(caller.account):
                methods += map(str, self.outbox.addresses(caller.contact))
        return methods

    def challenge(self, caller: Caller, scene: str, request: str) -> str:
        """Open a challenge and return its id. `request` is the digest of the request."""
        challenge_id = secrets.token_hex(16)
        with self.state.writing() as connection:
            self.lockout.refuse_if_locked(connection, caller.account)
            insert = challenge_table.insert().values(
                id=challenge_id,
                login=self._login_hash(caller),
                request=request,
                scene=scene,
                trace_id=caller.origin.trace_id,
                expires_at=self.clock() + _CHALLENGE_LIFETIME,
            )
            connection.execute(insert)
        return challenge_id

    def send_code(self, caller: Caller, challenge_id: str, method: Method) -> datetime:
        """Send a code, which replaces any earlier one. Return the time when it expires."""
        challenge = self._open_challenge(caller, challenge_id, method)
        code = f"{secrets.randbelow(10**6):06}"
        expires_at = self.clock() + _CODE_LIFETIME
        kept = {"code": self._code_hash(challenge_id, method, code), "code_expires_at": expires_at}
        with self.state.writing() as connection:
            self.lockout.count_code(connection, caller.account)
            connection.execute(challenge_table.update().filter_by(id=challenge_id).values(kept))
            event = events.StepUpCodeSent(
                scene=challenge.scene, challenge_id=challenge_id, method=method
            )
            self.log.append(connection, _actor(caller, challenge), event)
        mail = templates.CODE(code=code, scene=self.scenes[challenge.scene].label)
        try:
            self.outbox.send_secret(caller.contact, mail, Medium(method))
        except ProblemError:  # Nothing arrived, so another way may be tried at once.
            with self.state.writing() as connection:
                self.lockout.allow_code(connection, caller.account)
            raise
        return expires_at

    def verify(self, caller: Caller, challenge_id: str, method: Method, secret: str) -> str:
        """Check the password or the code, and return the proof."""
        challenge = self._open_challenge(caller, challenge_id, method)
        with self.state.writing() as connection:
            tries = self.lockout.count_try(connection, caller.account)
        about = {"scene": challenge.scene, "challenge_id": challenge_id, "method": method}
        is_correct = False
        try:
            is_correct = self._is_correct(caller, challenge, method, secret)
        finally:
            # An error from the host counts as a failure too. Some password libraries raise for a
            # wrong password, and guesses would otherwise be free.
            if not is_correct:
                self._record_failure(_actor(caller, challenge), about, tries)
        if not is_correct:
            raise problems.STEP_UP_FAILED(left=MAX_TRIES - tries)

        # Of concurrent correct answers, only one gets a proof.
        update = challenge_table.update().filter_by(id=challenge_id, passed_by=None)
        with self.state.writing() as connection:
            update = update.values(passed_by=method, expires_at=self.clock() + _PROOF_LIFETIME)
            is_first = connection.execute(update).rowcount > 0
            self.lockout.forget(connection, caller.account)
            if is_first:
                self.log.append(connection, _actor(caller, challenge), events.StepUpPassed(**about))
        if not is_first:
            raise problems.CHALLENGE_NOT_FOUND()
        text = _proof_text(challenge_id, challenge.login, challenge.request)
        return f"{challenge_id}.{self.keys.sign(_PROOF_PURPOSE, text)}"

    def redeem(
        self, connection: sa.Connection, caller: Caller, proof: str, request: str
    ) -> dict[str, str] | None:
        """Use the proof up, and return how it was earned.

        None if the proof is expired, used, or for another login or request.
        """
        delete = challenge_table.delete().where(self._matches_proof(caller, proof, request))
        used = connection.execute(delete.returning(challenge_table)).first()
        if used is None:
            return None
        return {"challenge_id": used.id, "trace_id": used.trace_id, "method": used.passed_by}

    def is_live(self, caller: Caller, proof: str, request: str) -> bool:
        """Whether `redeem` would accept the proof."""
        with self.state.reading() as connection:
            matches = self._matches_proof(caller, proof, request)
            return bool(connection.scalar(sa.select(challenge_table.c.id).where(matches)))

    def drop_expired(self) -> None:
        with self.state.writing() as connection:
            is_expired = challenge_table.c.expires_at <= self.clock()
            connection.execute(challenge_table.delete().where(is_expired))

    def _matches_proof(self, caller: Caller, proof: str, request: str) -> sa.ColumnElement[bool]:
        challenge_id, _, signature = proof.strip().partition(".")
        text = _proof_text(challenge_id, self._login_hash(caller), request)
        if not self.keys.verify(_PROOF_PURPOSE, text, signature):
            return sa.false()
        challenge = challenge_table.c
        return (
            (challenge.id == challenge_id)
            & challenge.passed_by.is_not(None)
            & (challenge.expires_at > self.clock())
        )

    def _open_challenge(self, caller: Caller, challenge_id: str, method: Method) -> sa.Row[Any]:
        own = challenge_table.select().filter_by(
            id=challenge_id, login=self._login_hash(caller), passed_by=None
        )
        with self.state.reading() as connection:
            found = connection.execute(own).first() if challenge_id.isalnum() else None
        if not found or found.expires_at <= self.clock():
            raise problems.CHALLENGE_NOT_FOUND()
        methods = self.methods(caller)
        if method not in methods:
            raise problems.METHOD_UNAVAILABLE(
                method=Message(f"method.{method}"),
                methods=[Message(f"method.{one}") for one in methods],
            )
        return found

    def _is_correct(
        self, caller: Caller, challenge: sa.Row[Any], method: Method, secret: str
    ) -> bool:
        if method == "password":
            with asking_host():
                return bool(secret) and self.identity.check_password(caller, secret) is True
        if challenge.code is None or challenge.code_expires_at <= self.clock():
            return False
        typed = "".join(unicodedata.normalize("NFKC", secret).split())
        return secrets.compare_digest(challenge.code, self._code_hash(challenge.id, method, typed))

    def _record_failure(self, actor: Actor, about: dict[str, str], tries: int) -> None:
        alert = None
        if tries == MAX_TRIES:
            locked = Message("signal.step_up_locked", tries=MAX_TRIES, minutes=LOCK_MINUTES)
            alert = self.alerts.prepare(actor, locked)
        with self.state.writing() as connection:
            self.log.append(connection, actor, events.StepUpFailed(**about))
            if alert:
                alert(connection)
                self.log.append(connection, actor, events.StepUpLocked(**about))

    def _login_hash(self, caller: Caller) -> str:
        login = (caller.account.tenant, caller.account.id, caller.login_key)
        return self.keys.sign("login", repr(login))

    def _code_hash(self, challenge_id: str, method: str, code: str) -> str:
        return self.keys.sign("step-up code", repr((challenge_id, method, code)))


def _proof_text(challenge_id: str, login: str, request: str) -> str:
    return repr((challenge_id, login, request))


def _actor(caller: Caller, challenge: sa.Row[Any]) -> Actor:
    """A step-up's events share the trace id of the request that was challenged."""
    return replace(Actor.of(caller), trace_id=challenge.trace_id)
