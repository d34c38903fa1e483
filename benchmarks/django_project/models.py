from shop.models import Order


class RivalOrder(Order):
    class Meta:
        proxy = True
