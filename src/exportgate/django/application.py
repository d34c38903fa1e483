"""The project's `ExportGate`, made of its settings and its admin classes."""

import inspect
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.mail import send_mail
from django.db import router
from django.urls import reverse
from django.utils import translation

from exportgate.console import Console
from exportgate.django.accounts import DjangoIdentity
from exportgate.django.databases import source_of
from exportgate.django.mixin import ExportMixin, exporting_admins
from exportgate.django.scenes import scene_of
from exportgate.errors import SetupError
from exportgate.gate import ExportGate
from exportgate.notify.channels import Channel, Medium
from exportgate.scenes.scene import Scene
from exportgate.settings import Settings

_OPTIONS = {"trusted_addresses", *inspect.signature(ExportGate).parameters} - {"scenes", "identity"}


class DjangoMail(Channel):
    medium = Medium.EMAIL

    def send(self, address: str, subject: str, body: str) -> None:
        send_mail(subject, body, from_email=None, recipient_list=[address])


@cache
def project_gate() -> ExportGate:
    return build_gate()


def build_gate() -> ExportGate:
    """The setting `EXPORTGATE` holds further arguments of `ExportGate`."""
    admins = exporting_admins()
    if not admins:
        raise SetupError("No ModelAdmin has both ExportMixin and `export_fields`.")
    options = dict(getattr(settings, "EXPORTGATE", {}))
    for name in set(options) - _OPTIONS:
        raise SetupError(f"EXPORTGATE has {name!r}. It takes {', '.join(sorted(_OPTIONS))}.")
    options["settings"] = Settings(**_default_settings() | options.get("settings", {}))
    login_url = reverse("admin:login", current_app=admins[0].admin_site.name)
    options.setdefault("console", Console(login_url=f"{login_url}?next={{return}}"))
    channels = list(options.pop("channels", ()))
    has_mail = any(channel.medium is Medium.EMAIL for channel in channels)
    if not (has_mail or options["settings"].smtp_url):
        channels.append(DjangoMail())
    # Many sites let a session change its user's e-mail address without the password.
    identity = DjangoIdentity(admins, trusted_addresses=options.pop("trusted_addresses", False))
    return ExportGate(_scenes_of(admins), identity, channels=channels, **options)


def _scenes_of(admins: list[ExportMixin]) -> list[Scene]:
    databases = [router.db_for_read(one.model) for one in admins]
    sources = {alias: source_of(alias) for alias in set(databases)}
    # Every process must come to the same labels, whichever request started it.
    with translation.override(settings.LANGUAGE_CODE):
        pairs = zip(admins, databases, strict=True)
        return [scene_of(one, alias, sources[alias]) for one, alias in pairs]


def _default_settings() -> dict[str, Any]:
    return {
        "data_dir": Path(getattr(settings, "BASE_DIR", ".")) / "exportgate-data",
        "timezone": settings.TIME_ZONE,
        "language": "zh" if settings.LANGUAGE_CODE.startswith("zh") else "en",
    }
