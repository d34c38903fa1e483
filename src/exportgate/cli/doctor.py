"""`exportgate doctor`: check each thing that a deployment needs, and say how to fix it.

docs/going-live.md lists the same checks under the same names, in the same order.
"""

import traceback
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, TypeVar

import typer

from exportgate.cli.checks import application, deployment
from exportgate.cli.loading import DEFAULT_APP, App, DataDir, load_gate, use_data_dir
from exportgate.errors import ProblemError, SetupError
from exportgate.gate import ExportGate
from exportgate.gate.diagnosis import grant_and_key_warnings, proxy_warnings

# The application that `manage.py exportgate` loads.
_DJANGO_APP = "exportgate.django.project"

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
    tenant: Annotated[
        str | None, typer.Option(help="Whose approvers and officers to look for.")
    ] = None,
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
            _check_deployment(report, gate, in_django=app == _DJANGO_APP)
    raise typer.Exit(1 if report.failed else 0)


def _check_application(
    report: _Report, gate: ExportGate, *, tenant: str | None, token: str | None
) -> None:
    check = report.check
    check("business database", partial(application.sources, gate), fix="Check the source's URL.")
    check("scenes", partial(application.scenes, gate), fix="Fix their declarations.")
    check("accounts", partial(application.accounts, gate), fix="Fix the identity.")
    check(
        "login",
        partial(application.login, gate, token),
        fix="Check the host's address, and that it is running.",
    )
    check("approvers", partial(application.approvers, gate, tenant), fix="Fix `Identity.holders`.")
    check("officers", partial(application.officers, gate, tenant), fix="Fix `Identity.holders`.")
    check("channels", partial(application.channels, gate), fix="Check EXPORTGATE_SMTP_URL.")
    for destination in gate.destinations:
        check(f"destination {destination.name}", destination.check, fix="Check its declaration.")
    check("formats", partial(application.formats, gate), fix="Check EXPORTGATE_PDF_FONTS.")
    check("watermarks", partial(application.watermarks, gate), fix="Check EXPORTGATE_MARKS.")


def _check_deployment(report: _Report, gate: ExportGate, *, in_django: bool) -> None:
    """Check the state database, and then everything that needs it."""
    check = report.check
    open_core = partial(gate.open_core, serving=False)
    core = check("state database", open_core, fix="Check EXPORTGATE_STATE_URL.")
    if core is None:
        return
    with closing(core):
        check(
            "master secret", partial(deployment.master_secret, core), fix="Check the data folder."
        )
        check("audit log", partial(deployment.audit_log, core), fix="Check the state database.")
        check(
            "storage",
            core.check_storage,
            fix="Check the folder or bucket, its credentials and its room.",
        )
        if gate.settings.storage_url and "storage" not in report.failed:
            check(
                "attachment links",
                partial(deployment.presigned_urls, gate, core),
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
            partial(deployment.workers, core, in_django=in_django),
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
