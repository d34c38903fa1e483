"""`exportgate doctor`: each thing that a deployment needs, and how to mend what is wrong."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, TypeVar

import typer

from exportgate.cli.loading import DEFAULT_APP, App, DataDir, load_gate, use_data_dir
from exportgate.cli.scaffold.risks import risks_of
from exportgate.errors import ProblemError, SetupError
from exportgate.gate import Core, ExportGate
from exportgate.gate.diagnosis import grant_and_key_warnings, proxy_warnings
from exportgate.identity import Permission
from exportgate.notify.channels import Medium
from exportgate.scenes.fields import Single
from exportgate.scenes.links import Links
from exportgate.scenes.reveals import filters_needing_reveals
from exportgate.tasks.steps import Queue
from exportgate.worker.runtime import broker_of

_T = TypeVar("_T")


@dataclass
class _Report:
    failed: list[str] = field(default_factory=list)

    def check(self, name: str, mend: str, run: Callable[[], _T]) -> _T | None:
        """An exception is a failure. If `run` is a generator, what it yields are warnings."""
        try:
            found = run()
            warnings = list(found) if isinstance(found, Iterator) else []
        except (Exception, SystemExit) as error:
            self.failed.append(name)
            typer.echo(f"FAIL  {name}: {_said(error, mend)}")
            return None
        typer.echo("\n".join(f"WARN  {name}: {warning}" for warning in warnings) or f"ok    {name}")
        return found


def doctor(
    app: App = DEFAULT_APP,
    data_dir: DataDir = None,
    tenant: Annotated[str | None, typer.Option(help="Whose approvers to look for.")] = None,
    token: Annotated[
        str | None, typer.Option(envvar="EXPORTGATE_TOKEN", help="A real one, to try the login.")
    ] = None,
) -> None:
    """Check a set-up, and say how to mend each fault. Exits with 1 if there is one. It sends no message."""
    use_data_dir(data_dir)
    check = (report := _Report()).check
    if gate := check(
        "application", "Mend it, and set the variables that it reads.", partial(load_gate, app)
    ):
        with ExitStack() as stack:
            stack.enter_context(closing(gate.scenes))
            check("business database", "Check the source's URL.", partial(_sources, gate))
            check("scenes", "Mend their declarations.", partial(_scenes, gate))
            check(
                "login",
                "Check the host's address, and that it is running.",
                partial(_login, gate, token),
            )
            check("approvers", "Mend `Identity.holders`.", partial(_approvers, gate, tenant))
            check("channels", "Check EXPORTGATE_SMTP_URL.", partial(_channels, gate))
            if core := check(
                "state database",
                "Check EXPORTGATE_STATE_URL.",
                partial(gate.open_core, serving=False),
            ):
                stack.enter_context(closing(core))
                check(
                    "storage",
                    "Check the folder or bucket, its credentials and its room.",
                    core.check_storage,
                )
                check(
                    "grants and keys",
                    "Check the state database.",
                    partial(grant_and_key_warnings, core, gate.scenes),
                )
                check("proxy", "Check the state database.", partial(proxy_warnings, core))
                check(
                    "workers",
                    "Check EXPORTGATE_BROKER_URL, and that Redis runs.",
                    partial(_workers, core),
                )
    raise typer.Exit(1 if report.failed else 0)


def _said(error: BaseException, mend: str) -> str:
    """A check that reads rows keeps its errors to itself, so a driver's words here hold no values."""
    if isinstance(error, SetupError):
        return str(error)
    cause = error.__cause__ or error if isinstance(error, ProblemError) else error
    cause = getattr(cause, "orig", cause)
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    place = "".join(f"{frame.filename}, line {frame.lineno}: " for frame in own[:1])
    return f"{place}{type(cause).__name__}: {' '.join(str(cause).split()).rstrip('.')}. {mend}"


def _sources(gate: ExportGate) -> Iterator[str]:
    for source in {str(scene.source): scene.source for scene in gate.scenes}.values():
        with source.reading() as connection:
            warnings = list(source.dialect.setup_warnings(connection))
        yield from (f"{source}: {warning}" for warning in warnings)


def _scenes(gate: ExportGate) -> Iterator[str]:
    gate.scenes.check_sql()
    for scene in gate.scenes:
        if not scene.group_by and not any(
            isinstance(one, Single) and one.identifying for one in scene.fields
        ):
            yield f"rows of {scene.name!r} may not be traceable. Give its id field identifying=True."
        yield from risks_of(scene)
        for name in filters_needing_reveals(scene):
            yield (
                f"the filter {name!r} of {scene.name!r} may read other fields through SQL text, a view or a loader, so "
                "it is refused to accounts without them. Give it reveals=[…], or reveals=[] if it reads none."
            )
        if gate.attachments and any(isinstance(one, Links) for one in scene.fields):
            try:
                gate.attachments.base_url()
            except ProblemError as refusal:
                raise SetupError(str(refusal)) from None


def _login(gate: ExportGate, token: str | None) -> None:
    gate.identity.check()
    if token and gate.identity.authenticate(token.strip().removeprefix("Bearer ")) is None:
        raise SetupError(
            "the token is no active account's. Check that it is live, and where the login looks for the id."
        )


def _approvers(gate: ExportGate, tenant: str | None) -> Iterator[str]:
    holders = gate.identity.holders(Permission.APPROVE, tenant)
    if holders is None:
        yield "they will not be told of requests. Implement `Identity.holders`."
    elif not holders:
        yield f"there is none, so large exports are refused. Give someone {Permission.APPROVE}."
    elif len(holders) == 1:
        yield f"only {holders[0].name} approves, and not their own exports. Give another {Permission.APPROVE}."


def _channels(gate: ExportGate) -> Iterator[str]:
    for channel in gate.channels:
        channel.check()
    if all(channel.medium == Medium.SHARED for channel in gate.channels):
        yield (
            "no code, file password or notice can be sent, so plain values cannot be exported. "
            "Set EXPORTGATE_SMTP_URL and EXPORTGATE_MAIL_FROM."
        )


def _workers(core: Core) -> Iterator[str]:
    if broker := broker_of(core.settings):
        broker.check()
    if paused := core.operator.paused():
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
