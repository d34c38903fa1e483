"""The HTTP API, and what a host's own routes may ask of it."""

from exportgate.web.app import create_app
from exportgate.web.dependencies import CurrentCaller, CurrentService

__all__ = ["CurrentCaller", "CurrentService", "create_app"]
