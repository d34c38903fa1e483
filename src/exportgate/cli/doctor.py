"""`exportgate doctor`: check each thing that a deployment needs, and say how to fix it."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, TypeVar

import typer

from exportgate.cli.loading import DEFAULT_APP, App, DataDir, load_gate, use_data_dir
from exportgate.cli.scaffold.risks import risks_of
from exportgate.errors import ProblemError, SetupError
from exportgate.formats import FORMATS
from exportgate.gate import Core, ExportGate
from exportgate.gate.diagnosis import grant_and_key_warnings, proxy_warnings
from exportgate.notify.channels import Medium
from exportgate.notify.phone_numbers import home_country_code
from exportgate.scenes.fields import Single
from exportgate.scenes.links import Links
from exportgate.scenes.reveals import filters_needing_reveals
from exportgate.scenes.scene import Scene
from exportgate.tasks.steps import Queue
from exportgate.worker.runtime import broker_of

_T = TypeVar("_T")


@dataclass
class _Report:
    failed: list[str] = field(default_factory=list)

    def check(self, name: str, run: Callable[[], _T], *, fix: str) -> _T | None:
        """Run one check and print its outcome. Return its result, or None if it failed.

        An exception is a failure. If `run` is a generator, what it yields are warnings.
        """
        try:
            result = run()
            warnings = list(result) if isinstance(result, Iterator) else []
        except (Exception, SystemExit) as error:
            self.failed.append(name)
            typer.echo(f"FAIL  {name}: {_describe_failure(error, fix)}")
            return None
        for warning in warnings:
            typer.echo(f"WARN  {name}: {warning}")
        if not warnings:
            typer.echo(f"ok    {name}")
        return result


def doctor(
    app: App = DEFAULT_APP,
    data_dir: DataDir = None,
    tenant: Annotated[str | None, typer.Option(help="Whose approvers to look for.")] = None,
    token: Annotated[
        str | None, typer.Option(envvar="EXPORTGATE_TOKEN", help="A real one, to try the login.")
    ] = None,
) -> None:
    """Check a set-up, and say how to fix each problem.

    Exits with 1 if there is one. It sends no message.
    """
    use_data_dir(data_dir)
    report = _Report()
    gate = report.check(
        "application", partial(load_gate, app), fix="Fix it, and set the variables that it reads."
    )
    if gate:
        with closing(gate.scenes):
            _check_application(report, gate, tenant=tenant, token=token)
            _check_deployment(report, gate)
    raise typer.Exit(1 if report.failed else 0)


def _check_application(
    report: _Report, gate: ExportGate, *, tenant: str | None, token: str | None
) -> None:
    check = report.check
    check("business database", partial(_sources, gate), fix="Check the source's URL.")
    check("scenes", partial(_scenes, gate), fix="Fix their declarations.")
    check(
        "login",
        partial(_login, gate, token),
        fix="Check the host's address, and that it is running.",
    )
    check("approvers", partial(_approvers, gate, tenant), fix="Fix `Identity.holders`.")
    check("channels", partial(_channels, gate), fix="Check EXPORTGATE_SMTP_URL.")
    for destination in gate.destinations:
        check(f"destination {destination.name}", destination.check, fix="Check its declaration.")
    check("formats", partial(_formats, gate), fix="Check EXPORTGATE_PDF_FONTS.")


def _check_deployment(report: _Report, gate: ExportGate) -> None:
    """Check the state database, and then everything that needs it."""
    check = report.check
    open_core = partial(gate.open_core, serving=False)
    core = check("state database", open_core, fix="Check EXPORTGATE_STATE_URL.")
    if core is None:
        return
    with closing(core):
        check(
            "storage",
            core.check_storage,
            fix="Check the folder or bucket, its credentials and its room.",
        )
        if gate.settings.storage_url and "storage" not in report.failed:
            check(
                "attachment links",
                partial(_presigned_urls, gate, core),
                fix="Check the bucket's credentials.",
            )
        check(
            "grants and keys",
            partial(grant_and_key_warnings, core, gate.scenes),
            fix="Check the state database.",
        )
        check("proxy", partial(proxy_warnings, core), fix="Check the state database.")
        check(
            "workers",
            partial(_workers, core),
            fix="Check EXPORTGATE_BROKER_URL, and that Redis runs.",
        )


def _describe_failure(error: BaseException, fix: str) -> str:
    """Say what failed, in one line.

    It is safe to quote a driver's message here, because checks that read rows catch their errors.
    """
    if isinstance(error, SetupError):
        return str(error)
    cause = error
    if isinstance(error, ProblemError):
        cause = error.__cause__ or error
    cause = getattr(cause, "orig", cause)  # SQLAlchemy wraps the driver's error.
    message = " ".join(str(cause).split()).rstrip(".")
    return f"{_location_in_application(error)}{type(cause).__name__}: {message}. {fix}"


def _location_in_application(error: BaseException) -> str:
    """Name the line of the application that failed while it was loaded, if there is one."""
    for frame in traceback.extract_tb(error.__traceback__):
        if frame.name == "<module>":
            return f"{frame.filename}, line {frame.lineno}: "
    return ""


def _sources(gate: ExportGate) -> Iterator[str]:
    sources = {str(scene.source): scene.source for scene in gate.scenes}
    for source in sources.values():
        with source.reading() as connection:
            warnings = list(source.dialect.setup_warnings(connection))
        for warning in warnings:
            yield f"{source}: {warning}"


def _scenes(gate: ExportGate) -> Iterator[str]:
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


def _login(gate: ExportGate, token: str | None) -> None:
    gate.identity.check()
    if token and gate.identity.authenticate(token.strip().removeprefix("Bearer ")) is None:
        raise SetupError(
            "the token is no active account's. "
            "Check that it is live, and where the login looks for the id."
        )


def _approvers(gate: ExportGate, tenant: str | None) -> Iterator[str]:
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


def _channels(gate: ExportGate) -> Iterator[str]:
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


def _formats(gate: ExportGate) -> Iterator[str]:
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


def _presigned_urls(gate: ExportGate, core: Core) -> Iterator[str]:
    try:
        core.storage.check_address()
    except ConnectionError as error:
        # The public endpoint may be open to browsers and closed to this machine.
        yield f"none was tried. {str(error).rstrip('.')}. Make sure that browsers can reach it."
    except SetupError as error:
        if gate.attachments:
            raise
        yield f"the application has none yet, but they would fail. {error}"


def _workers(core: Core) -> Iterator[str]:
    broker = broker_of(core.settings)
    if broker:
        broker.check()
    paused = core.operator.paused()
    if paused:
        yield f"intake is paused ({paused.reason}). Run `exportgate resume`."
    unserved = core.live_workers.unserved_queues()
    if not unserved:
        return
    if len(unserved) < len(Queue):
        raise SetupError(
            f"none takes the {unserved[0]} queue. Start `exportgate worker --queues {unserved[0]}`."
        )
    if broker:
        raise SetupError("none is alive. Start `exportgate worker`.")
    if not core.settings.workers:
        raise SetupError(
            "EXPORTGATE_WORKERS is 0 and there is no broker, so nothing would run. Set either."
        )
    yield "none is alive yet. `exportgate serve` starts them."
