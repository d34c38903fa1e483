"""Makes the project's tables, its sample rows, and its users. Each has the password PASSWORD."""

from datetime import date, timedelta
from importlib import import_module
from uuid import UUID

import django
from django.core.management import call_command

from tests.support.host import PASSWORD

TITLES = ["50% off", "50 off", "it's :here", "%(name)s ?", "back\\slash", "包裹 1", "box 3"]


def fill():
    from django.contrib.auth.models import Group, Permission, User
    from shop.models import Customer

    from tests.django.project.models import Parcel, Tag

    call_command("migrate", verbosity=0)
    call_command("migrate", run_syncdb=True, verbosity=0)
    import_module("shop.samples")
    User.objects.create_superuser("admin", "admin@example.com", PASSWORD)
    users = {
        login: User.objects.create_user(login, f"{login}@example.com", PASSWORD, is_staff=True)
        for login in ("ann", "bob", "boss")
    }
    User.objects.create_user("customer", password=PASSWORD)
    sales = Group.objects.create(name="Sales")
    sales.permissions.add(Permission.objects.get(codename="view_order"))
    sales.user_set.add(users["ann"], users["bob"])
    users["boss"].user_permissions.add(Permission.objects.get(codename="approve"))
    Customer.objects.filter(name__endswith="7").update(seller=users["ann"])

    tags = [Tag.objects.create(name=name) for name in ("red", "blue", "bluer")]
    parcel = None
    for number, title in enumerate(TITLES):
        parcel = Parcel.objects.create(
            id=UUID(int=number + 1),
            title=title,
            region=["north", "south"][number % 2],
            sent_on=date(2025, 3, 1 + number * 5 % 7) if number != 2 else None,
            weight=number / 4,
            is_fragile=[True, False, None][number % 3],
            size=1 + number % 2,
            details={"speed": "express" if number < 3 else "slow"},
            took=timedelta(days=number, seconds=5.5),
            inside=parcel,
        )
        parcel.tags.set(tags[: number % 4])


if __name__ == "__main__":
    django.setup()
    fill()
