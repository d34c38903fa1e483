"""Generated sample data: `python manage.py shell -c "import shop.samples"`."""

import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from .models import Customer, Order

chance = random.Random(1)  # noqa: S311
customers = Customer.objects.bulk_create(
    Customer(name=f"Sample customer {number}", phone=f"0171555{number:04}") for number in range(50)
)
Order.objects.bulk_create(
    Order(
        customer=chance.choice(customers),
        status=chance.choice(Order.Status.values),
        total=Decimal(chance.randrange(100_000)) / 100,
        placed_at=datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=chance.randrange(10_000)),
    )
    for _ in range(2_000)
)
