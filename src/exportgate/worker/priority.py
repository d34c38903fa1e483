"""Giving requests priority over exports, on a machine that runs both."""

import os
from concurrent.futures import Executor, ThreadPoolExecutor

from exportgate.settings import Settings


def yield_to_requests(settings: Settings) -> Executor:
    """Lower the priority of this thread, and of the threads that it starts later.

    Returns an executor whose thread keeps the normal priority, on Linux.
    """
    foreground = ThreadPoolExecutor(1, "exportgate-foreground")
    foreground.submit(lambda: None)  # This starts its thread, before the priority changes.
    # Embedded workers yield less: no other machine would take their steps.
    os.nice(19 if settings.broker_url else 10)
    return foreground
