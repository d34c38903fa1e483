"""What the admin shows: the button on a changelist, and the link to the console."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from django.apps import apps
from django.contrib import messages
from django.contrib.admin import AdminSite, ModelAdmin, action
from django.contrib.admin.sites import all_sites
from django.db.models import Model
from django.forms import Media, Script
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.functional import lazy
from django.utils.http import urlencode
from django.utils.translation import get_language

from exportgate.errors import SetupError
from exportgate.i18n import Message

_LIKE_A_TYPO = 0.9


class ExportMixin(ModelAdmin):  # type: ignore[type-arg]  # It is generic only in the stubs.
    """Put it before `ModelAdmin` among the bases."""

    export_fields: Sequence[str] = ()
    """Model fields, also through foreign keys, as in `customer__name`."""
    export_options: Mapping[str, Mapping[str, Any]] = {}
    """For some of those fields: `label`, `mask`, `identifying` or `sensitive`."""

    def __init__(self, model: type[Model], admin_site: AdminSite) -> None:
        super().__init__(model, admin_site)
        # Django offers boxes to tick only where there is an action.
        if self.export_fields and self.actions is not None:
            self.actions = (*self.actions, export_ticked_rows)
        console = apps.get_model("exportgate", "Console")
        if not admin_site.is_registered(console):
            admin_site.register(console, _ConsoleLink)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """A script adds the button, so that it needs no template and works with yours."""
        response = super().changelist_view(request, extra_context)
        context = getattr(response, "context_data", None) or {}
        if self.export_fields and "cl" in context and not context["cl"].is_popup:
            query = urlencode({"scene": scene_name(self)})
            address = f"{_address_of('console/django-admin.js')}?{query}"
            context["media"] += Media(js=[Script(address, type="module")])
        return response


def _rendered(message: Message) -> str:
    return message.render("zh" if (get_language() or "").startswith("zh") else "en")


@action(description=lazy(_rendered, str)(Message("django.action")))
def export_ticked_rows(model_admin: ExportMixin, request: HttpRequest, queryset: Any) -> None:
    """The page's script takes this action over, so it runs only if that script did not load."""
    model_admin.message_user(request, _rendered(Message("django.no_script")), messages.ERROR)


def exporting_admins() -> list[ExportMixin]:
    admins = [one for site in all_sites for one in site._registry.values()]  # noqa: SLF001
    with_mixin = [one for one in admins if isinstance(one, ExportMixin)]
    for model_admin in with_mixin:
        _refuse_misspelt_names(model_admin)
    return sorted((one for one in with_mixin if one.export_fields), key=scene_name)


def _refuse_misspelt_names(model_admin: ExportMixin) -> None:
    """A misspelt `export_options` would leave its fields without their masks."""
    for name in ("export_fields", "export_options"):
        if getattr(model_admin, name):
            continue
        for similar in get_close_matches(name, dir(model_admin), cutoff=_LIKE_A_TYPO):
            if similar != name and not callable(getattr(model_admin, similar)):
                raise SetupError(f"{type(model_admin).__name__} has `{similar}`. Name it `{name}`.")


def scene_name(model_admin: ExportMixin) -> str:
    """Grants are stored under this name."""
    name = f"{model_admin.opts.app_label}_{model_admin.opts.model_name}"
    site = model_admin.admin_site.name
    return name if site == "admin" else f"{site}_{name}"


def _address_of(path: str) -> str:
    return reverse("exportgate:gate", kwargs={"path": path})


class _ConsoleLink(ModelAdmin):  # type: ignore[type-arg]
    """All staff may follow it. The console shows each only their own pages."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        return {"view": True}

    def get_urls(self) -> list[Any]:
        """There is no table, so none of the other pages could work."""
        return [url for url in super().get_urls() if url.name == "exportgate_console_changelist"]

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        return HttpResponseRedirect(_address_of("console/"))
