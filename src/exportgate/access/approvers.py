"""Who may approve a request: what a policy declares, and the steps that a request gets from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from uuid import UUID

from exportgate.errors import SetupError, problems
from exportgate.i18n import Message
from exportgate.identity import Account, Identity, Permission, asking_host
from exportgate.scenes.query.plan import ApprovalStep
from exportgate.scope import Contact

MAX_STEPS = 2


@dataclass(frozen=True)
class Approvers:
    """The people of one approval step. Any one of them can decide it.

    Make one with `holding`, `named` or `manager`.
    """

    step: ApprovalStep | None
    """None for the requester's manager, who is looked up at each request."""

    @classmethod
    def holding(cls, permission: str) -> "Approvers":
        if not isinstance(permission, str) or not permission:
            raise SetupError("Approvers.holding takes the name of one permission.")
        return cls(ApprovalStep(permission=str(permission)))

    @classmethod
    def named(cls, *account_ids: str | int | UUID) -> "Approvers":
        if not account_ids or any(type(one) not in (str, int, UUID) for one in account_ids):
            raise SetupError("Approvers.named takes one or more ids, as in named('7', '12').")
        return cls(ApprovalStep(account_ids=tuple(map(str, account_ids))))

    @classmethod
    def manager(cls) -> "Approvers":
        return cls(None)

    def may_include(self, account: Account) -> bool:
        return self.step is None or is_among(self.step, account)


DEFAULT_APPROVERS = Approvers.holding(Permission.APPROVE)
DEFAULT_STEP = ApprovalStep(permission=str(Permission.APPROVE))


def is_among(step: ApprovalStep, account: Account) -> bool:
    """A super admin holds every permission, but is not a named approver or anyone's manager."""
    if step.permission is not None:
        return account.can(step.permission)
    return account.id in step.account_ids


@dataclass(frozen=True, kw_only=True)
class Route:
    """The steps of one request, and how far it has come."""

    steps: Sequence[ApprovalStep]
    tenant: str | None
    owner_id: str
    self_approval: bool
    approved_by: Sequence[str] = ()
    """The ids of those who gave the earlier steps."""

    @property
    def is_at_last_step(self) -> bool:
        return len(self.approved_by) == len(self.steps) - 1

    def concerns(self, account: Account) -> bool:
        in_a_step = any(is_among(step, account) for step in self.steps)
        return in_a_step and account.tenant == self.tenant

    def is_turn_of(self, account: Account) -> bool:
        step = self.steps[len(self.approved_by)]
        is_allowed = account.tenant == self.tenant and account.id not in self._excluded
        return is_allowed and is_among(step, account)

    def require_turn_of(self, account: Account) -> None:
        if account.id == self.owner_id and not self.self_approval:
            raise problems.OWN_REQUEST()
        if account.id in self.approved_by:
            raise problems.ALREADY_APPROVED()
        if not self.is_turn_of(account):
            raise problems.NOT_YOUR_STEP(step=len(self.approved_by) + 1, steps=len(self.steps))

    def first_contacts(self, identity: Identity, why: Sequence[Message]) -> list[Contact]:
        """Whom to ask first. Refuses a request that nobody could approve to its end."""
        first, *later = [self._candidates(identity, step, self._excluded) for step in self.steps]
        if first == []:
            raise problems.NO_APPROVER(why=list(why))
        second = later[0] if later else None
        if second == []:
            raise problems.NO_SECOND_APPROVER(why=list(why))
        if first and second and len(second) == 1:  # That person is needed for the second step.
            first = [one for one in first if one.id != second[0].id]
            if not first:
                raise problems.NO_SECOND_APPROVER(why=list(why))
        return [one.contact() for one in first or ()]

    def contacts_after(self, identity: Identity, approver: Account) -> list[Contact]:
        """Whom to ask once this approver has given the first step."""
        following = self._candidates(identity, self.steps[-1], {*self._excluded, approver.id})
        if following == []:
            raise problems.NOBODY_LEFT_TO_APPROVE()
        return [one.contact() for one in following or ()]

    @property
    def _excluded(self) -> set[str]:
        return {*self.approved_by, *([] if self.self_approval else [self.owner_id])}

    def _candidates(
        self, identity: Identity, step: ApprovalStep, excluded: Collection[str]
    ) -> list[Account] | None:
        """None if the host cannot list them."""
        with asking_host():
            found: Sequence[Account | None] | None
            if step.permission is None:
                found = [identity.account(one, self.tenant) for one in step.account_ids]
            else:
                found = identity.holders(step.permission, self.tenant)
            if found is None:
                return None
            active = [one for one in found if one and one.tenant == self.tenant]
            return [one for one in active if is_among(step, one) and one.id not in excluded]


def steps_for(
    declared: Sequence[Approvers], identity: Identity, requester: Account
) -> tuple[ApprovalStep, ...]:
    return tuple(one.step or _step_of_manager(identity, requester) for one in declared)


def _step_of_manager(identity: Identity, requester: Account) -> ApprovalStep:
    with asking_host():
        manager = identity.manager_of(requester)
        if manager is None or manager.tenant != requester.tenant or manager.id == requester.id:
            raise problems.NO_MANAGER()
        return ApprovalStep(account_ids=(manager.id,))
