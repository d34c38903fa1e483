"""What all audit events have: an actor, a type and members."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from exportgate.identity import Account, Caller, Origin


@dataclass(frozen=True)
class Actor:
    """Whom an event is about.

    For a worker's step, that is the export's owner as they were at the time of the request.
    """

    trace_id: str
    tenant: str | None = None
    account_id: str | None = None
    account_name: str | None = None
    ip: str | None = None
    user_agent: str | None = None
    account_login: str | None = None

    def members(self) -> dict[str, Any]:
        """An event has `account_login` only if the host has told us one."""
        members = asdict(self)
        if self.account_login is None:
            del members["account_login"]
        return members

    @classmethod
    def at(cls, origin: Origin, account: Account | None) -> "Actor":
        if account is None:
            return cls(origin.trace_id, ip=origin.ip, user_agent=origin.user_agent)
        return cls(
            trace_id=origin.trace_id,
            tenant=account.tenant,
            account_id=account.id,
            account_name=account.name,
            account_login=account.login,
            ip=origin.ip,
            user_agent=origin.user_agent,
        )

    @classmethod
    def of(cls, caller: Caller) -> "Actor":
        return cls.at(caller.origin, caller.account)


@dataclass(frozen=True, kw_only=True)
class Event:
    type: ClassVar[str]

    def members(self) -> dict[str, Any]:
        return asdict(self)
