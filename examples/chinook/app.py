"""exportgate over the Chinook sample database, whose people and sales are fictional.

See README.md beside this file.
"""

import os
import sys

import sqlalchemy as sa
from mail import MailFolder
from staff import Staff

from exportgate import (
    Contains,
    DateTime,
    Equals,
    ExportGate,
    FromDay,
    Ids,
    Integer,
    Money,
    Scene,
    Settings,
    Source,
    Text,
    ToDay,
    masks,
)

if not (os.environ.get("CHINOOK_URL") and os.environ.get("CHINOOK_PASSWORD")):
    sys.exit(
        "Set CHINOOK_URL (such as sqlite:///chinook.sqlite) "
        "and CHINOOK_PASSWORD (everyone's password)."
    )

db = Source(os.environ["CHINOOK_URL"], naive_timezone="UTC")
employee, customer, invoice = db.tables("Employee", "Customer", "Invoice")


def full_name(person: sa.Table) -> sa.ColumnElement[str]:
    return person.c.FirstName + " " + person.c.LastName


customers = Scene(
    "customer",
    source=db,
    rows=customer.outerjoin(employee, customer.c.SupportRepId == employee.c.EmployeeId),
    key=customer.c.CustomerId,
    scope={"rep": customer.c.SupportRepId},
    list_shows_all_fields=True,
    fields=[
        Text("customer_id", "customer_id", customer.c.CustomerId, identifying=True),
        Text("first_name", "first_name", customer.c.FirstName),
        Text("last_name", "last_name", customer.c.LastName),
        Text("company", "company", customer.c.Company),
        Text("address", "address", customer.c.Address),
        Text("city", "city", customer.c.City),
        Text("country", "country", customer.c.Country),
        Text("postal_code", "postal_code", customer.c.PostalCode),
        Text("phone", "phone", customer.c.Phone, mask=masks.PHONE),
        Text("email", "email", customer.c.Email, mask=masks.EMAIL),
        Text("support_rep", "support_rep", full_name(employee)),
    ],
    filters={
        "ids": Ids(customer.c.CustomerId),
        "country": Equals(customer.c.Country),
        "name": Contains(full_name(customer)),
        "phone": Contains(customer.c.Phone),
    },
)

invoices = Scene(
    "invoice",
    source=db,
    rows=invoice.join(customer, invoice.c.CustomerId == customer.c.CustomerId),
    key=invoice.c.InvoiceId,
    scope={"rep": customer.c.SupportRepId},
    list_shows_all_fields=True,
    optional_columns=True,
    fields=[
        Text("invoice_id", "invoice_id", invoice.c.InvoiceId, identifying=True),
        Text("customer_name", "customer_name", full_name(customer)),
        DateTime("invoice_date", "invoice_date", invoice.c.InvoiceDate),
        Text("billing_address", "billing_address", invoice.c.BillingAddress),
        Text("billing_country", "billing_country", invoice.c.BillingCountry),
        Text("billing_postal_code", "billing_postal_code", invoice.c.BillingPostalCode),
        Money("total", "total", invoice.c.Total),
    ],
    filters={
        "ids": Ids(invoice.c.InvoiceId),
        "country": Equals(invoice.c.BillingCountry),
        "from": FromDay(invoice.c.InvoiceDate),
        "to": ToDay(invoice.c.InvoiceDate),
    },
)

revenue = Scene(
    "revenue",
    source=db,
    rows=invoice.join(customer, invoice.c.CustomerId == customer.c.CustomerId),
    group_by=invoice.c.BillingCountry,
    scope={"rep": customer.c.SupportRepId},
    list_shows_all_fields=True,
    fields=[
        Text("billing_country", "billing_country", invoice.c.BillingCountry),
        Integer("invoices", "invoices", sa.func.count()),
        Money("revenue", "revenue", sa.func.sum(invoice.c.Total)),
    ],
    filters={"from": FromDay(invoice.c.InvoiceDate), "to": ToDay(invoice.c.InvoiceDate)},
)

staff = Staff(db, employee, os.environ["CHINOOK_PASSWORD"])
settings = Settings()
channels = [] if settings.smtp_url else [MailFolder(settings.data_dir / "mail")]
gate = ExportGate(
    [customers, invoices, revenue],
    staff,
    settings=settings,
    channels=channels,
    routers=[staff.login_router()],
)
