from django.contrib import admin

from exportgate import masks
from exportgate.django import ExportMixin

from .models import Customer, Order

admin.site.register(Customer)


@admin.register(Order)
class OrderAdmin(ExportMixin, admin.ModelAdmin):
    list_display = ("id", "customer", "status", "total", "placed_at")
    list_filter = ("status", "placed_at")
    search_fields = ("customer__name",)
    date_hierarchy = "placed_at"

    export_fields = ("id", "customer__name", "customer__phone", "status", "total", "placed_at")
    export_options = {"customer__phone": {"mask": masks.PHONE}}

    def get_queryset(self, request):
        """Staff see the orders of their own customers. So do their exports."""
        orders = super().get_queryset(request)
        if request.user.is_superuser:
            return orders
        return orders.filter(customer__seller=request.user)
