"""How the commands write logs. As a library, exportgate only uses `logging` and configures nothing."""

import logging
import sys

import structlog
from structlog.typing import EventDict, WrappedLogger

from exportgate.errors import causes_of


def log_to_stderr() -> None:
    """On a terminal, warnings as lines for people. Anywhere else, more, as JSON."""
    renderer = (
        structlog.dev.ConsoleRenderer()
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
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
    logging.getLogger("exportgate").setLevel(
        logging.WARNING if sys.stderr.isatty() else logging.INFO
    )


def _without_exception_text(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """Libraries log exceptions too, and their messages may hold cell values."""
    if (raised := event.pop("exc_info", None)) and raised[1] is not None:
        event["causes"] = causes_of(raised[1])
    return event
