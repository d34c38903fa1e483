"""The application that `exportgate demo` serves: the platform, with inboxes in place of a mail server."""

from exportgate_iot.demo.inbox import Inboxes
from exportgate_iot.platform import Platform

_platform = Platform()
_inboxes = Inboxes(_platform.settings.data_dir / "inbox")
gate = _platform.build_gate(channels=[_inboxes], routers=[_inboxes.router()])
