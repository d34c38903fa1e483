"""The checks that need only the application, and not the state database."""

from collections.abc import Iterator

from exportgate.cli.scaffold.risks import risks_of
from exportgate.errors import ProblemError, SetupError
from exportgate.formats import FORMATS
from exportgate.gate import ExportGate
from exportgate.hosts.accounts_file import AccountsFile
from exportgate.identity import Permission
from exportgate.notify.channels import Medium
from exportgate.notify.phone_numbers import home_country_code
from exportgate.scenes.fields import Single
from exportgate.scenes.links import Links
from exportgate.scenes.reveals import filters_needing_reveals
from exportgate.scenes.scene import Scene

_OFFICER_PERMISSIONS = (Permission.READ_AUDIT, Permission.INQUIRE, Permission.RESPOND)


def sources(gate: ExportGate) -> Iterator[str]:
    sources = {str(scene.source): scene.source for scene in gate.scenes}
    for source in sources.values():
        with source.reading() as connection:
            warnings = list(source.dialect.setup_warnings(connection))
        for warning in warnings:
            yield f"{source}: {warning}"


def scenes(gate: ExportGate) -> Iterator[str]:
    gate.scenes.check_sql()
    for scene in gate.scenes:
        if not scene.group_by and not _has_identifying_field(scene):
            yield (
                f"rows of {scene.name!r} may not be traceable. Give its id field identifying=True."
            )
        yield from risks_of(scene)
        for name in filters_needing_reveals(scene):
            yield (
                f"the filter {name!r} of {scene.name!r} may read other fields through SQL text, "
                "a view or a loader, so it is refused to accounts without them. "
                "Give it reveals=[…], or reveals=[] if it reads none."
            )
        if gate.attachments and any(isinstance(one, Links) for one in scene.fields):
            try:
                gate.attachments.base_url()
            except ProblemError as refusal:
                raise SetupError(str(refusal)) from None


def _has_identifying_field(scene: Scene) -> bool:
    return any(isinstance(one, Single) and one.identifying for one in scene.fields)


def accounts(gate: ExportGate) -> Iterator[str]:
    if isinstance(gate.identity, AccountsFile):
        yield (
            "they come from an accounts file, which has plain passwords and is only for trials. "
            "Before going live, connect your system's login with `Hosted`."
        )


def login(gate: ExportGate, token: str | None) -> None:
    gate.identity.check()
    if token and gate.identity.authenticate(token.strip().removeprefix("Bearer ")) is None:
        raise SetupError(
            "the token is no active account's. "
            "Check that it is live, and where the login looks for the id."
        )


def approvers(gate: ExportGate, tenant: str | None) -> Iterator[str]:
    for step in dict.fromkeys(one.step for one in gate.policy.all_approvers):
        if step and step.permission:
            yield from _holders(gate, step.permission, tenant)
        for account_id in step.account_ids if step else ():
            if gate.identity.account(account_id, tenant) is None:
                yield f"the policy names {account_id!r}, which is no active account."


def _holders(gate: ExportGate, permission: str, tenant: str | None) -> Iterator[str]:
    holders = gate.identity.holders(permission, tenant)
    if holders is None:
        yield "they will not be told of requests. Implement `Identity.holders`."
    elif not holders:
        yield f"there is none, so large exports are refused. Give someone {permission}."
    elif len(holders) == 1:
        yield (
            f"only {holders[0].name} approves, and not their own exports. "
            f"Give another {permission}."
        )


def officers(gate: ExportGate, tenant: str | None) -> Iterator[str]:
    """Super admins do not count: they can export every field, so someone else must watch them."""
    missing = []
    for permission in _OFFICER_PERMISSIONS:
        holders = gate.identity.holders(permission, tenant)
        if holders is None:
            yield "they cannot be listed, so none is sent alerts. Implement `Identity.holders`."
            return
        if all(holder.super_admin for holder in holders):
            missing.append(permission)
    if missing:
        yield (
            f"apart from super admins, no account has {', '.join(missing)}. "
            "Give your security officer these permissions."
        )


def channels(gate: ExportGate) -> Iterator[str]:
    for channel in gate.channels:
        channel.check()
    if gate.settings.sms_url and not home_country_code(gate.settings):
        yield (
            "an SMS may not reach a number that is stored without + and its country code. "
            "Set EXPORTGATE_SMS_COUNTRY_CODE."
        )
    if all(channel.medium == Medium.SHARED for channel in gate.channels):
        yield (
            "no code, file password or notice can be sent, so plain values cannot be exported. "
            "Set EXPORTGATE_SMTP_URL and EXPORTGATE_MAIL_FROM."
        )


def formats(gate: ExportGate) -> Iterator[str]:
    """A format that cannot be written is a warning, unless a scene has no other."""
    allowed = {scene.name: gate.policy.of(scene.name).allowed_formats for scene in gate.scenes}
    refusals = {}
    for name, format_ in FORMATS.items():
        if not any(name in names for names in allowed.values()):
            continue
        try:
            format_.require_available(gate.settings)
        except ProblemError as refusal:
            refusals[name] = refusal
            yield f"{name} is not offered. {refusal}"
        else:
            yield from format_.setup_warnings(gate.settings)
    for scene, names in allowed.items():
        if all(name in refusals for name in names):
            raise SetupError(f"{scene!r} has no format that can be written. {refusals[names[0]]}")


def watermarks(gate: ExportGate) -> Iterator[str]:
    if not gate.settings.marks:
        yield "they are off, so leaked rows cannot be traced. Set EXPORTGATE_MARKS=true."
