from django.contrib import admin
from django.db.models import Count, F

from exportgate.django import ExportMixin
from tests.django.project import regions
from tests.django.project.models import Parcel


class Kind(admin.SimpleListFilter):
    title = parameter_name = "kind"

    def lookups(self, request, model_admin):
        return [(name, name) for name in ("express", "none", "numbered", "tagged")]

    def queryset(self, request, queryset):
        return {
            "express": queryset.filter(details__speed="express"),
            "none": queryset.none(),
            "numbered": queryset.filter(title__regex=r"[13]$"),
            "tagged": queryset.filter(tags__name__in=["red", "blue"]).distinct(),
        }.get(self.value(), queryset)


@admin.register(Parcel)
class ParcelAdmin(ExportMixin, admin.ModelAdmin):
    list_display = ("title", "tag_count", "sent_on")
    list_filter = (Kind, "size", "tags")
    search_fields = ("title", "tags__name")
    ordering = (F("sent_on").desc(nulls_first=True), "title")
    export_fields = (
        "id",
        "title",
        "sent_on",
        "weight",
        "is_fragile",
        "size",
        "inside__title",
        "took",
    )

    def get_queryset(self, request):
        parcels = super().get_queryset(request).annotate(tag_count=Count("tags", distinct=True))
        region = getattr(regions.current, "region", None)
        return parcels.filter(region=region) if region else parcels

    @admin.display(ordering="tag_count")
    def tag_count(self, parcel):
        return parcel.tag_count
