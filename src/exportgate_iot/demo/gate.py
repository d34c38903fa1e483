"""The platform with the demo's extras: inboxes, an account switch, a tour and a masked scene."""

from pathlib import Path

from exportgate import ExportGate
from exportgate_iot.demo.inbox import Inboxes
from exportgate_iot.demo.receivers import receivers
from exportgate_iot.demo.switch import switch_router
from exportgate_iot.platform import Platform


def demo_gate(platform: Platform) -> ExportGate:
    inboxes = Inboxes(platform.settings.data_dir / "inbox")
    routers = [inboxes.router(), switch_router(platform.logins)]
    extension = Path(__file__).with_name("static")
    return platform.build_gate(
        channels=[inboxes],
        routers=routers,
        extension=extension,
        more_scenes={"/demo/receivers": receivers},
    )
