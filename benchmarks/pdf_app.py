"""The application that `benchmarks.pdf` serves."""

import os

from exportgate import (
    UNSCOPED,
    AtMost,
    DateTime,
    ExportGate,
    Integer,
    Money,
    Scene,
    Source,
    Text,
)
from tests.support.host import Host

db = Source(os.environ["CUSTOMERS_URL"], naive_timezone="UTC")
(customer,) = db.tables("customer")
customers = Scene(
    "customers",
    label="客户",
    source=db,
    rows=customer,
    key=customer.c.id,
    scope=UNSCOPED,
    fields=[
        Text("iccid", "ICCID", customer.c.iccid, identifying=True),
        Text("name", "姓名", customer.c.name),
        Text("phone", "手机号", customer.c.phone),
        Text("shop", "店铺", customer.c.shop),
        Text("address", "地址", customer.c.address),
        Integer("orders", "订单数", customer.c.orders),
        Money("balance", "余额", customer.c.balance, cents=True),
        DateTime("joined_at", "开户时间", customer.c.joined_at),
    ],
    filters={"up_to": AtMost(customer.c.id)},
)
host = Host()
host.add("admin", id="1", super_admin=True, email="admin@example.com")
gate = ExportGate([customers], host)
