"""Letting requests come first, on a machine that serves and works."""

import os
from concurrent.futures import Executor, ThreadPoolExecutor

from exportgate.settings import Settings


def yield_to_requests(settings: Settings) -> Executor:
    """Lower this thread's priority, and that of the threads it starts. Gives one that, on Linux, keeps its own."""
    foreground = ThreadPoolExecutor(1, "exportgate-foreground")
    foreground.submit(lambda: None)  # Its thread starts with its first job.
    # Embedded workers yield less: no other machine would take their steps.
    os.nice(19 if settings.broker_url else 10)
    return foreground
