"""Times an export from Django's admin: `python -m benchmarks.django_admin`.

It is compared with django-import-export in the same server. Both are timed from the first request
to the file's last byte.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.business import Business
from tests.support.django_site import Staff, environment_for, fill, serving_django
from tests.support.files import read
from tests.support.postgres import find_programs, running_postgres

FIELDS = ("id", "customer__name", "customer__phone", "status", "total", "placed_at")
FORMATS = ("csv", "xlsx")


def fill_orders(url, count):
    db = Business(url)
    db.execute("TRUNCATE shop_order")
    db.execute(f"""
        INSERT INTO shop_order (id, customer_id, status, total, placed_at)
        SELECT n, 1 + n % 50, CASE n % 3 WHEN 0 THEN 'o' ELSE 's' END, n * 37 % 100000 / 100.0,
            timestamptz '2025-01-01' + n * interval '97 seconds'
        FROM generate_series(1, {count}) n""")
    db.execute("ANALYZE")
    db.engine.dispose()


def ours(admin, format):
    return admin.download(admin.submit("shop_order", format))


def theirs(admin, format):
    form = {f"orderresource_{name}": "on" for name in FIELDS}
    form |= {"format": FORMATS.index(format), "resource": 0}
    form["csrfmiddlewaretoken"] = admin.http.cookies["csrftoken"]
    answer = admin.http.post("/admin/django_project/rivalorder/export/", data=form, timeout=900)
    assert "attachment" in answer.headers["content-disposition"]
    return answer.content


def compare(admin, format, options):
    seconds = {ours: [], theirs: []}
    files = {}
    for _ in range(options.rounds):
        for export in seconds:
            began = time.perf_counter()
            files[export] = export(admin, format)
            seconds[export].append(time.perf_counter() - began)
    for content in files.values():
        rows = read(content, format) if format == "xlsx" else content.splitlines()
        assert len(rows) == 1 + options.rows
    our_time, their_time = map(statistics.median, seconds.values())
    print(
        f"{format}: exportgate {our_time:.2f} s, django-import-export {their_time:.1f} s, "
        f"{their_time / our_time:.1f} times as fast"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        running_postgres(find_programs()) as postgres,
        postgres.database() as database,
    ):
        environment = environment_for(Path(folder), database)
        environment["DJANGO_SETTINGS_MODULE"] = "benchmarks.django_project.settings"
        environment["GUNICORN_CMD_ARGS"] = "--timeout=900"
        fill(environment)
        fill_orders(database, options.rows)
        with serving_django(environment, "gunicorn") as url:
            admin = Staff(url, "admin")
            for _ in range(10):  # Each of the server's processes starts at its first request.
                admin.rows("shop_order", ids=[1])
            for format in FORMATS:
                compare(admin, format, options)


if __name__ == "__main__":
    main()
