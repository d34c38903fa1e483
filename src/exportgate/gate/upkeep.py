"""The engine's own work beside requests: its checks at start, and its periodic jobs."""

from collections.abc import Iterator
from functools import partial

from exportgate.access.list_usage import forget_old_list_usage
from exportgate.audit.actors import index_new_actors
from exportgate.audit.shipping import Shipping
from exportgate.audit.sinks import name_of_sink, remote_sink
from exportgate.gate.health import Health
from exportgate.gate.jobs import Job
from exportgate.gate.wiring import Parts
from exportgate.monitoring.counters import count_new_events
from exportgate.operations.deadlines import pull_deadlines_back
from exportgate.state.steady_clock import observe_clock
from exportgate.tasks.leases import Selection
from exportgate.tasks.steps import Stage


def pause_if_log_was_cut(parts: Parts) -> None:
    """Most likely a backup was restored without `exportgate restored`.

    Grants that were revoked after the backup would then hold again.
    """
    if parts.signer.is_log_cut():
        parts.signer.sign()  # This comes first, so that the finding names the right event.
        parts.core.operator.pause(
            "the audit log has lost events; after a restore, run `exportgate restored`"
        )


def engine_jobs(parts: Parts, health: Health) -> Iterator[Job]:
    """The names appear in the warnings of /healthz."""
    core = parts.core
    yield Job("sweep", 5, partial(sweep, parts))
    yield Job("expired grants", 60, partial(_record_expired_grants, parts))
    yield Job("signals", 1, parts.signals.catch_up)
    yield from _audit_jobs(parts)
    yield Job("file passwords", 0.25, partial(_send_passwords, parts))
    for medium in core.outbox.channels:
        yield Job(f"messages by {medium}", 0.5, partial(core.outbox.deliver, medium))
    yield Job("schedules", 1, parts.timer.tick)
    # Each destination has a job, so that one that hangs delays no other. They are told by number,
    # because anyone may ask /healthz.
    for number, destination in enumerate(parts.destinations, 1):
        yield Job(f"deliveries {number}", 1, partial(parts.courier.deliver_due, destination))
    yield Job("proxies", 1, core.proxies.store, at_close=True)
    yield Job("ledger index", 30, parts.ledger_index.catch_up)
    yield Job("counters", 10, partial(count_new_events, core.state))
    yield Job("state database", 1, health.check_queues, patience=10)
    yield Job("storage", 15, core.storage.check, patience=10)
    sources = parts.scenes.by_source
    for scene_names in sources:
        # A source is named by one of its scenes, because anyone may ask /healthz.
        name = "business database"
        if len(sources) > 1:
            name += f" of {scene_names[0]}"
        yield Job(name, 15, partial(parts.scenes.ping, *scene_names), patience=10)


def sweep(parts: Parts) -> None:
    """Delete what has expired, and repair what a wrong clock has left."""
    core = parts.core
    clock = observe_clock(core.state, core.clock())
    pull_deadlines_back(core.state, clock, core.settings)
    if clock.is_trusted:
        with core.state.writing() as connection:
            forget_old_list_usage(connection, clock.now)
    parts.tickets.drop_expired()
    parts.step_ups.drop_expired()
    parts.denials.close_windows()
    core.sweeper.sweep(clock)


def _record_expired_grants(parts: Parts) -> None:
    """A recorded expiry is final, so a clock that is wrong for a moment must record none."""
    if observe_clock(parts.core.state, parts.core.clock()).is_settled:
        parts.grants.record_expiries()


def _audit_jobs(parts: Parts) -> Iterator[Job]:
    settings = parts.core.settings
    shipping = Shipping(parts.core.state, parts.core.clock)
    yield Job("audit checkpoints", 1, partial(_sign_checkpoint, parts), at_close=True)
    yield Job("audit file", 1, partial(shipping.to_file, settings.shipped_file), at_close=True)
    yield Job("audit check", 0.5, parts.full_check.work)
    yield Job("audit index", 10, partial(index_new_actors, parts.core.state))
    if settings.audit_sink_url:
        url = settings.audit_sink_url.get_secret_value()
        yield Job("audit sink", 2, partial(shipping.to_remote, name_of_sink(url), remote_sink(url)))


def _sign_checkpoint(parts: Parts) -> None:
    parts.signer.sign()
    latest = parts.signer.latest
    if latest and latest.first_bad:
        parts.signals.report_tampering(latest.first_bad)


def _send_passwords(parts: Parts) -> None:
    """Serving processes do this step, because workers may have no channels."""
    while parts.runner.run_next(Selection([Stage.PASSWORD])):
        pass
