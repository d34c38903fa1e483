"""The HTTP API, and what a host's own routes may ask of it."""

from exportgate.web.app import create_app
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.lists import list_router
from exportgate.web.uploads import UPLOAD_BODY, uploaded_file

__all__ = ["UPLOAD_BODY", "CurrentCaller", "CurrentService", "create_app", "list_router", "uploaded_file"]
