"""How the commands write logs.

As a library, exportgate only uses `logging` and configures nothing.
"""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from exportgate.errors import causes_of


def log_to_stderr() -> None:
    """Log warnings as plain lines on a terminal. Anywhere else, log from INFO up, as JSON."""
    renderer: Processor
    if sys.stderr.isatty():
        renderer = structlog.dev.ConsoleRenderer()
        level = logging.WARNING
    else:
        renderer = structlog.processors.JSONRenderer()
        level = logging.INFO
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                structlog.processors.TimeStamper("iso"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.stdlib.ExtraAdder(),
                _without_exception_text,
            ],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, renderer],
        )
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("exportgate").setLevel(level)


def _without_exception_text(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """Libraries log exceptions too, and their messages may hold cell values."""
    exc_info = event.pop("exc_info", None)
    if exc_info and exc_info[1] is not None:
        event["causes"] = causes_of(exc_info[1])
    return event
