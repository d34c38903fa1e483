"""Django's admin under real servers. The changelist's own pages say what is right."""

import subprocess

import httpx2
import pytest

from tests.support.django_site import MANAGE, Staff, serving_django
from tests.support.files import read_csv
from tests.support.schedules import act, ask
from tests.support.users import ok, refused

pytestmark = pytest.mark.slow

UUID_2 = "00000000-0000-0000-0000-000000000002"
ORDER_QUERIES = [
    "status__exact=s&q=customer+1&o=-4",
    "placed_at__year=2025&placed_at__month=3&o=2.-5",
    "placed_at__gte=2025-10-26+00:00:00%2B02:00&placed_at__lt=2025-10-28+00:00:00%2B01:00",
    "total__gte=990.10",
    "total__gte=990.10&o=1",
    "total__lt=40&o=-2.4",
]
PARCEL_QUERIES = [
    *("", "o=-2.1", "q=blue", "kind=express", "kind=numbered", "kind=tagged", "sent_on__month=3"),
    *("q=50%25", "q=:here", "q=it's", "q=%25(name)s+%3F", "q=%5C", "q=包裹"),
]


@pytest.mark.backends("sqlite", "postgresql", "mariadb")
def test_a_file_has_the_changelists_rows_in_its_order(project):
    with serving_django(project) as url:
        admin = Staff(url, "admin")
        for query in ORDER_QUERIES:
            ids = [row[0] for row in admin.rows("shop_order", f"?{query}&p=2")[1:]]
            assert ids == admin.listed("shop/order", query) != [], query
        for query in PARCEL_QUERIES:
            titles = [row[1] for row in admin.rows("project_parcel", query)[1:]]
            assert titles == admin.listed("project/parcel", query) != [], query
        assert admin.rows("project_parcel", "kind=none")[1:] == []

        assert admin.rows("project_parcel", "q=50+off&o=1&size__exact=2") == [
            ["Id", "Title", "Sent on", "Weight", "Fragile", "Size", "Inside title", "Took (s)"],
            [UUID_2, "50 off", "2025-03-06", "0.25", "No", "Large", "50% off", "86405.5"],
        ]
        assert [row[1] for row in admin.rows("project_parcel", ids=[UUID_2])[1:]] == ["50 off"]
        admin.http.cookies.set("region", "south")
        assert len(admin.rows("project_parcel")[1:]) == 3

        for query in ["total__gte=much", "nothing=1", "customer__seller__password__startswith=m"]:
            answer = admin.request("shop_order", filters={"changelist": query})
            refused(answer, 422, "invalid_filter")


@pytest.mark.backends("sqlite")
@pytest.mark.parametrize("server", ["gunicorn", "uvicorn"])
def test_rights_and_guards_are_djangos(project, server, tmp_path):
    with serving_django(project, server) as url:
        admin, ann, bob, boss = (Staff(url, login) for login in ("admin", "ann", "bob", "boss"))
        refused(Staff(url, "customer").get("/export-scenes"), 401, "unauthenticated")
        refused(ann.request("project_parcel"), 403, "scene_forbidden")
        refused(ann.request("shop_order"), 403, "no_export_fields")
        (sales,) = ok(admin.get("/export-roles"))["items"]
        admin.grant(sales["id"], "shop_order", ["id", "customer__phone.full", "placed_at"])

        refused(
            ann.request("shop_order", headers={"Origin": "http://x.test"}), 403, "origin_forbidden"
        )
        header, *rows = ann.rows("shop_order", "o=1")
        assert header == ["ID", "Customer phone", "Placed at"]
        assert [row[0] for row in rows] == ann.listed("shop/order", "o=1")
        assert all("****" in row[1] for row in rows)
        assert bob.rows("shop_order", ids=[rows[0][0]])[1:] == []

        challenge = refused(admin.request("shop_order"), 403, "step_up_required")
        assert challenge["methods"] == ["password"]
        assert len(read_csv(admin.download(admin.submit("shop_order")))) == 2001

        task = ann.submit("shop_order", plain=True, reason="Calls")
        assert task["status"] == "awaiting_approval"
        refused(bob.post(f"/export-tasks/{task['id']}/approve"), 403, "permission_denied")
        ok(boss.post(f"/export-tasks/{task['id']}/approve"))
        assert ann.download(task).startswith(b"PK")
        mail = "".join(path.read_text() for path in (tmp_path / "mail").iterdir())
        assert "To: ann@example.com" in mail

        ticket = ann.ticket(task)
        ann.http.post("/admin/logout/", data={"csrfmiddlewaretoken": ann.http.cookies["csrftoken"]})
        refused(ann.get(ticket), 401, "unauthenticated")
        assert {one["ip"] for one in ok(admin.get("/export-audit", q="ann"))["items"]} >= {
            "127.0.0.1"
        }


@pytest.mark.backends("sqlite")
def test_commands_run_through_manage_py(project, tmp_path):
    def manage(*arguments):
        return subprocess.run([*MANAGE, *arguments], env=project, capture_output=True, text=True)

    assert manage("makemigrations", "exportgate", "--check", "--dry-run").returncode == 0
    assert manage("exportgate", "migrate").returncode == 0
    assert (tmp_path / "exportgate-data/.gitignore").read_text() == "*\n"
    explained = manage("exportgate", "explain", "shop_order", "--as", "1")
    assert "2,000" in explained.stdout, explained.stderr
    assert "all rows that the host's own list gives this account" in explained.stdout
    by_name = manage("exportgate", "explain", "shop_order", "--as", "admin")
    assert "no active account with the id 'admin'" in by_name.stderr
    verified = manage("exportgate", "audit", "verify")
    assert verified.returncode == 0, verified.stderr


@pytest.mark.backends("sqlite")
def test_only_the_health_check_passes_a_site_that_requires_a_login(project):
    with serving_django(project | {"SAMPLE_LOGIN_REQUIRED": "1"}) as url:
        assert httpx2.get(f"{url}/exports/healthz", timeout=60).status_code == 200
        assert httpx2.get(f"{url}/exports/console/config.json").status_code == 302


CHECK = """
from django.conf import settings
from django.core.checks import run_checks
from shop.admin import OrderAdmin
for fields, options, setting in {cases!r}:
    OrderAdmin.export_fields, OrderAdmin.export_options = fields, options
    settings.EXPORTGATE = setting
    print(*(error.msg for error in run_checks()))
OrderAdmin.export_option = {{"id": {{"sensitive": True}}}}
print(*(error.msg for error in run_checks()))
"""
MISTAKES = {
    "Methods and annotations": (["id", "save"], {}, {}),
    "has many values": (["customer__order__id"], {}, {}),
    "password's hash": (["customer__seller__password"], {}, {}),
    "not a string": ("total", {}, {}),
    "which is not in `export_fields`": (["id"], {"phone": {"sensitive": True}}, {}),
    "has the option 'masked'": (["total"], {"total": {"masked": True}}, {}),
    "are a dictionary": (["total"], {"total": True}, {}),
    "EXPORTGATE has 'polcy'": (["id"], {}, {"polcy": 1}),
}


@pytest.mark.backends("sqlite")
def test_djangos_check_names_a_wrong_declaration(project):
    program = CHECK.format(cases=list(MISTAKES.values()))
    command = [*MANAGE, "shell", "--no-imports", "--command", program]
    *lines, of_typo = subprocess.check_output(command, env=project, text=True).splitlines()
    assert of_typo == "OrderAdmin has `export_option`. Name it `export_options`."
    assert [cause for cause, line in zip(MISTAKES, lines, strict=True) if cause not in line] == []


@pytest.mark.backends("sqlite")
def test_a_schedule_gives_the_changelists_rows(project):
    with serving_django(project) as url:
        admin, boss = Staff(url, "admin"), Staff(url, "boss")
        query = "total__gte=990.10"
        schedule = ok(ask(admin, {"changelist": query}, scene="shop_order"), 201)
        (waiting,) = ok(boss.get("/export-schedules", whose="to_decide"))["items"]
        assert waiting["context"]["changes"] == []
        ok(act(boss, waiting, "approve"))
        rows = read_csv(admin.download(ok(act(admin, schedule, "run"), 202)))
        assert [row[0] for row in rows[1:]] == admin.listed("shop/order", query)
