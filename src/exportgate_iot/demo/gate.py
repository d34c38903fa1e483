"""The platform with the demo's extras, such as inboxes, a tour and a sample partner's folder."""

from pathlib import Path

from exportgate import ExportGate, FolderDestination
from exportgate_iot.demo.inbox import Inboxes
from exportgate_iot.demo.partner import partner_router
from exportgate_iot.demo.receivers import receivers
from exportgate_iot.demo.switch import switch_router
from exportgate_iot.platform import Platform


def demo_gate(platform: Platform) -> ExportGate:
    inboxes = Inboxes(platform.settings.data_dir / "inbox")
    extension = Path(__file__).with_name("static")
    folder = platform.settings.data_dir / "partner"
    folder.mkdir(0o700, exist_ok=True)
    routers = [inboxes.router(), switch_router(platform.logins), partner_router(folder)]
    label = {"en": "Sample partner's folder", "zh": "示例合作方的文件夹"}
    return platform.build_gate(
        channels=[inboxes],
        destinations=[FolderDestination("partner", folder, label=label)],
        routers=routers,
        extension=extension,
        more_scenes={"/demo/receivers": receivers},
    )
