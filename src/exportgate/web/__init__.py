"""The HTTP API, and what a host's own routes may ask of it."""

from exportgate.web.app import create_app
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.lists import list_router
from exportgate.web.mounting import mount
from exportgate.web.strictness import RequestBody, refuse_unread_input
from exportgate.web.uploads import form_schema, uploaded_file
from exportgate.web.wsgi import mount_wsgi

__all__ = [
    "CurrentCaller",
    "CurrentService",
    "RequestBody",
    "create_app",
    "form_schema",
    "list_router",
    "mount",
    "mount_wsgi",
    "refuse_unread_input",
    "uploaded_file",
]
