from django.contrib import admin
from import_export.admin import ExportMixin
from import_export.resources import ModelResource
from shop.admin import OrderAdmin

from benchmarks.django_project.models import RivalOrder


class OrderResource(ModelResource):
    class Meta:
        model = RivalOrder
        fields = OrderAdmin.export_fields


@admin.register(RivalOrder)
class RivalOrderAdmin(ExportMixin, admin.ModelAdmin):
    resource_classes = (OrderResource,)

    def get_queryset(self, request):
        """Without this, it would run one query for each row."""
        return super().get_queryset(request).select_related("customer")
