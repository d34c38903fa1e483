"""Fixtures: small scenes for the engine's tests."""

import pytest
import sqlalchemy as sa

from exportgate import UNSCOPED, Contains, Equals, Ids, In, Scene, Text

PEOPLE = [
    (1, "Ann", "13800000001", 10, 0),
    (2, "Bob", "13800000002", 10, 1),
    (3, "Cai", "13800000003", 20, 0),
    (4, "Dee", "13800000004", 20, 1),
    (5, "Eve", "13800000005", None, 1),
]


@pytest.fixture
def person(db):
    columns = {
        "id": sa.Integer,
        "name": sa.Text,
        "phone": sa.Text,
        "dept": sa.Integer,
        "status": sa.Integer,
    }
    return db.table("person", columns, PEOPLE)


@pytest.fixture
def people(db, person):
    """Declares the scene `people`, with any part of it replaced."""

    def declare(name="people", **parts):
        usual = {
            "source": db.source(),
            "rows": person,
            "key": person.c.id,
            "permission": "people",
            "scope": {"dept": person.c.dept, "self": person.c.id},
            "fields": [
                Text("id", "Id", person.c.id, identifying=True),
                Text("name", "Name", person.c.name),
                Text("phone", "Phone", person.c.phone),
            ],
            "filters": {
                "ids": Ids(person.c.id),
                "status": Equals(person.c.status),
                "dept": Equals(person.c.dept),
                "name": Contains(person.c.name),
            },
        }
        return Scene(name, **usual | parts)

    return declare


@pytest.fixture
def site(deploy, people):
    """Five people, in shards of two.

    `ann` has the role `sales`, sees department 10, and is granted id and name.
    """
    site = deploy(people(), shard_rows=2)
    site.host.add("ann", In("dept", [10]), roles=["sales"], permissions=["people"])
    site.admin.grant("sales", "people", ["id", "name"])
    return site


@pytest.fixture
def values(db):
    """Declares the scene `values`, which has an id and one column of cells.

    `type_` is the SQL type of that column, and `field` is the kind of field that shows it.
    """

    def declare(type_, cells, field=Text, source=None, filters=lambda column: {}, **options):
        name = f"values_{len(db.metadata.tables)}"
        table = db.table(name, {"id": sa.Integer, "v": type_}, enumerate(cells, 1))
        return Scene(
            "values",
            source=source or db.source(),
            rows=table,
            key=table.c.id,
            scope=UNSCOPED,
            fields=[Text("id", "Id", table.c.id), field("v", "V", table.c.v, **options)],
            filters=filters(table.c.v),
        )

    return declare
