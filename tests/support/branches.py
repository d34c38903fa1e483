"""Generated bookings of fifty branches, for the drill and the load test.

Each clerk may export the bookings of one branch.
"""

import sqlalchemy as sa

from tests.support.business import Business

APP = "tests.support.branches_app"
CLERKS = 50
FIELDS = ["code", "branch", "sum", "edition"]


def fill(url, per_branch):
    db = Business(url)
    db.table("booking", {"id": sa.Integer, "branch": sa.Integer, "code": sa.Text})
    values = f"n, (n - 1) / {per_branch}, '单-' || n"
    if db.is_mariadb:
        values = f"n, (n - 1) DIV {per_branch}, CONCAT('单-', n)"
    db.fill("booking", CLERKS * per_branch, values)
    db.execute("CREATE UNIQUE INDEX by_id ON booking (id)")
    db.execute("CREATE INDEX by_branch ON booking (branch, id)")
    db.execute("ANALYZE TABLE booking" if db.is_mariadb else "ANALYZE booking")
    db.table("edition", {"number": sa.Integer}, [(0,)])
    db.engine.dispose()


def request(clerk, per_branch, rows):
    """Filters that match `rows` of the clerk's bookings, and all those of earlier branches."""
    return {"up_to": clerk * per_branch + rows}


def expected(clerk, per_branch, filters):
    numbers = range(clerk * per_branch + 1, filters["up_to"] + 1)
    return [[f"单-{n}", str(clerk), f"{n / 100:.2f}"] for n in numbers]


def as_text(rows):
    """The rows without the header and the edition, the same for both formats."""
    # The drill keeps incrementing the edition, so a file with two editions mixes two reads.
    assert len({row[3] for row in rows[1:]}) == 1
    return [[code, branch, f"{float(amount):.2f}"] for code, branch, amount, _ in rows[1:]]
