from typing import Any

from django.apps import AppConfig
from django.core import checks

from exportgate.errors import SetupError


class ExportGateConfig(AppConfig):
    name = "exportgate.django"
    label = "exportgate"
    verbose_name = "exportgate"
    default_auto_field = "django.db.models.AutoField"

    def ready(self) -> None:
        checks.register(_check_admins, checks.Tags.admin)


def _check_admins(**_: Any) -> list[checks.CheckMessage]:
    """Report a wrong declaration at start-up, and not at the first export."""
    from exportgate.django.application import build_gate
    from exportgate.django.mixin import exporting_admins

    try:
        if exporting_admins():
            build_gate()
    except SetupError as error:
        return [checks.Error(str(error), id="exportgate.E001")]
    return []
