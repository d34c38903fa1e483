"""The checks of what runs around the application: the secret, the log, the store and workers."""

from collections.abc import Iterator

from exportgate.errors import SetupError
from exportgate.gate import Core, ExportGate
from exportgate.gate.diagnosis import owns_audit_log
from exportgate.tasks.steps import Queue
from exportgate.worker.runtime import broker_of


def master_secret(core: Core) -> Iterator[str]:
    key_file = core.settings.data_dir / "master.key"
    if not core.state.embedded or key_file.is_symlink():
        return
    if core.settings.master_secret is None:
        yield (
            "master.key lies beside state.db, so whoever can write to the data folder can forge "
            "grants and audit events. Move the secret to EXPORTGATE_MASTER_SECRET."
        )
    elif key_file.exists():
        yield (
            "master.key is no longer read, but it still lies beside state.db. "
            "Make sure that its secrets are in your settings and your backup. Then delete it."
        )


def audit_log(core: Core) -> Iterator[str]:
    if core.settings.audit_sink_url is None:
        yield (
            "exportgate sends it to no log server, so whoever controls this machine can rewrite "
            "it. Set EXPORTGATE_AUDIT_SINK_URL."
        )
    if not core.state.embedded and owns_audit_log(core):
        yield (
            "the role in EXPORTGATE_STATE_URL has the rights of the log's owner, so it can change "
            "the log. Serve as another role: see `exportgate migrate --grant-to`."
        )


def presigned_urls(gate: ExportGate, core: Core) -> Iterator[str]:
    try:
        core.storage.check_address()
    except ConnectionError as error:
        # The public endpoint may be open to browsers and closed to this machine.
        yield f"none was tried. {str(error).rstrip('.')}. Make sure that browsers can reach it."
    except SetupError as error:
        if gate.attachments:
            raise
        yield f"the application has none yet, but they would fail. {error}"


def workers(core: Core, *, in_django: bool) -> Iterator[str]:
    """Without a broker, Django's worker is a thread of the server, whatever EXPORTGATE_WORKERS."""
    command = "manage.py exportgate" if in_django else "exportgate"
    broker = broker_of(core.settings)
    if broker:
        broker.check()
    paused = core.operator.paused()
    if paused:
        yield f"intake is paused ({paused.reason}). Run `{command} resume`."
    unserved = core.live_workers.unserved_queues()
    if not unserved:
        return
    if len(unserved) < len(Queue):
        raise SetupError(
            f"none takes the {unserved[0]} queue. Start `{command} worker --queues {unserved[0]}`."
        )
    if broker:
        raise SetupError(f"none is alive. Start `{command} worker`.")
    if in_django:
        yield (
            "none is alive yet. Your Django server starts a worker thread at its first request "
            "to exportgate."
        )
        return
    if not core.settings.workers:
        raise SetupError(
            "EXPORTGATE_WORKERS is 0 and there is no broker, so nothing would run. Set either."
        )
    yield "none is alive yet. `exportgate serve`, or the server that mounts the gate, starts them."
