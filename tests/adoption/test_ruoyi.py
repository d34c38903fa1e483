"""The RuoYi example on MariaDB.

It uses sample rows in tables of RuoYi's shape, and a server that answers as RuoYi does.
"""

import json
import runpy
from contextlib import closing
from pathlib import Path

import bcrypt
import pytest

from exportgate import Caller, Origin, SetupError
from exportgate.hosts import RuoYi
from exportgate.testing import assert_same_rows, export
from tests.support.host import PASSWORD
from tests.support.outside import answering
from tests.support.site import Site, ok, refused

pytestmark = pytest.mark.backends("mariadb")

APP = Path(__file__).parents[2] / "examples" / "ruoyi" / "app.py"
FLAGS = "status char(1) DEFAULT '0', del_flag char(1) DEFAULT '0'"
TABLES = f"""
sys_dept (dept_id bigint PRIMARY KEY, parent_id bigint, ancestors varchar(50),
    dept_name varchar(30), {FLAGS})
sys_user (user_id bigint PRIMARY KEY, dept_id bigint, user_name varchar(30),
    nick_name varchar(30), email varchar(50), phonenumber varchar(11), sex char(1),
    password varchar(100), create_time datetime, {FLAGS})
sys_role (role_id bigint PRIMARY KEY, role_name varchar(30), role_key varchar(100),
    data_scope char(1), {FLAGS})
sys_menu (menu_id bigint PRIMARY KEY, perms varchar(100), status char(1))
sys_user_role (user_id bigint, role_id bigint)
sys_role_menu (role_id bigint, menu_id bigint)
sys_role_dept (role_id bigint, dept_id bigint)
sys_dict_data (dict_type varchar(100), dict_value varchar(100), dict_label varchar(100),
    status char(1))
sys_logininfor (info_id bigint PRIMARY KEY, user_name varchar(50), ipaddr varchar(128),
    login_location varchar(255), browser varchar(50), os varchar(50), status char(1),
    msg varchar(255), login_time datetime)
"""
# Role n has the scope kind n.
# Role 6 lacks the permission, role 7 is disabled, and role 8 manages grants.
DEPTS = {1: 100, 2: 101, 3: 101, 4: 103, 5: 104, 6: 102, 7: None, 8: 101}
ROWS = """
sys_dept VALUES (100, 0, '0', '示例总部', '0', '0'), (101, 100, '0,100', '示例分部', '0', '0'),
    (102, 100, '0,100', '示例二部', '0', '0'), (103, 101, '0,100,101', '研发', '0', '0'),
    (104, 103, '0,100,101,103', '测试', '0', '0')
sys_role (role_id, role_name, data_scope, status) VALUES
    (1, '全部', '1', '0'), (2, '自定义', '2', '0'),
    (3, '本部门', '3', '0'), (4, '及以下', '4', '0'),
    (5, '本人', '5', '0'), (6, '无权限', '1', '0'), (7, '停用', '1', '1'),
    (8, '授权', '3', '0')
sys_menu VALUES (1, 'system:user:list, system:user:export', '0'),
    (2, 'monitor:logininfor:export', '0'),
    (3, 'exportgate:grants,exportgate:approve', '0'), (4, 'system:user:export', '1'), (5, NULL, '0')
sys_role_menu VALUES (1, 1), (2, 1), (3, 1), (4, 1), (5, 1), (5, 2), (6, 4), (6, 5), (7, 1), (8, 3)
sys_role_dept VALUES (2, 102), (2, 104)
sys_dict_data VALUES ('sys_user_sex', '0', '旧称', '1'), ('sys_user_sex', '0', '男', '0'),
    ('sys_user_sex', '1', '女', '1'), ('sys_normal_disable', '0', '正常', '0'),
    ('sys_common_status', '1', '失败', '0')
sys_logininfor (info_id, user_name, status, login_time) VALUES (1, 'a', '1', '2024-01-31 23:59:59'),
    (2, '=b', '1', '2024-02-01 00:30:00')
"""
WITHOUT_UNLOCKSCREEN = [
    (404, {"status": 404, "error": "Not Found"}),
    (200, {"code": 500, "msg": "No static resource unlockscreen."}),
]


@pytest.fixture
def site(db, place, monkeypatch):
    """The token `user<n>` is that user's, until it is in `site.logged_out`."""

    def ruoyi(request):
        if request.token in logged_out or not request.token.startswith("user"):
            return 200, {"code": 401, "msg": "认证失败"}
        if request.path == "/prod-api/unlockscreen":
            if site.unlock_answer:
                return site.unlock_answer
            return 200, {"code": 200 if json.loads(request.body)["password"] == PASSWORD else 500}
        return 200, {
            "code": 200,
            "user": {"userId": int(request.token[4:])},
            "permissions": ["*:*:*"],
        }

    for verb, lines in (("CREATE TABLE", TABLES), ("INSERT INTO", ROWS)):
        for line in lines.replace("\n    ", " ").strip().splitlines():
            db.execute(f"{verb} {line}".replace(":", r"\:"))
    for n, dept in DEPTS.items():
        facts = (
            f"{n}, {dept or 'NULL'}, 'user{n}', '示例{n}', '', '1380000000{n}', '{n % 3}', "
            f"'hash', '2024-02-0{n}'"
        )
        db.execute(f"INSERT INTO sys_user VALUES ({facts}, '0', '{2 if n == 8 else 0}')")
    logged_out = set()
    with answering(ruoyi) as url:
        for name, value in {
            "RUOYI_DATABASE_URL": db.url,
            "RUOYI_API_URL": f"{url}/prod-api/",
        }.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("EXPORTGATE_DATA_DIR", str(place["data_dir"]))
        with closing(Site(runpy.run_path(str(APP))["gate"])) as site:

            def holding(*roles, user=2):
                db.execute(f"DELETE FROM sys_user_role WHERE user_id = {user}")
                for role in roles:
                    db.execute(f"INSERT INTO sys_user_role VALUES ({user}, {role})")
                return site.user(f"user{user}")

            site.admin, site.holding, site.logged_out = site.user("user1"), holding, logged_out
            site.unlock_answer = None
            for role in range(1, 8):
                site.admin.grant(role, "user", ["user_id"])
            yield site


def test_each_scope_kind_gives_its_rows_and_only_roles_with_the_permission_count(db, site):
    for roles, ids in [
        ([1], "1234567"),
        ([2], "56"),
        ([3], "23"),
        ([4], "2345"),
        ([5], "2"),
        ([2, 5], "256"),
    ]:
        assert site.holding(*roles, 6, 7).column("user") == list(ids), roles
    refused(site.holding(6, 7).request("user"), 403, "scene_forbidden")
    assert site.holding(3, 4, user=7).column("user") == []
    db.execute("UPDATE sys_dept SET parent_id = 104 WHERE dept_id = 101")
    assert site.holding(4).column("user") == list("2345")
    db.execute("UPDATE sys_role SET data_scope = '9' WHERE role_id = 4")
    assert site.holding(4).column("user") == []


def test_a_logged_out_token_and_a_disabled_or_deleted_user_are_refused(db, site):
    user = site.holding(1)
    task = user.finish(user.submit("user"))
    site.logged_out.add("user2")
    refused(user.post(f"/export-tasks/{task['id']}/download-ticket"), 401, "unauthenticated")
    db.execute("UPDATE sys_user SET status = '1' WHERE user_id = 3")
    for token in ("user3", "user8", "user99", "made-up"):
        refused(site.user(token).get("/export-scenes"), 401, "unauthenticated")


def test_all_rows_with_names_and_own_rows_with_phones_shows_only_ones_own_phone(site):
    site.admin.grant(1, "user", ["nick_name"])
    site.admin.grant(5, "user", ["phone"])
    site.admin.grant(6, "user", ["user_name", "phone.full"])
    user = site.holding(1, 5, 6)
    assert user.export("user")[1:4] == [["示例1", ""], ["示例2", "138****0002"], ["示例3", ""]]
    site.admin.grant(5, "user", ["phone.full"])
    challenge = refused(
        user.request("user", filters={"phonenumber": "138"}), 403, "step_up_required"
    )
    wrong = user.post(
        f"/export-step-ups/{challenge['challenge_id']}/verify",
        {"method": "password", "secret": "no"},
    )
    refused(wrong, 403, "step_up_failed")
    task = user.submit("user", filters={"phonenumber": "138"})
    ok(site.admin.post(f"/export-tasks/{task['id']}/approve"))
    assert user.download(task).count(b"138****") == 1
    rows = export(
        site.gate, "user", 2, grants={"1": ["nick_name"], "5": ["phone.full"]}, plain=True
    )
    assert [row["phone"] for row in rows if row["phone"]] == ["13800000002"]
    assert {phone[3:7] for phone in (row[4] for row in site.admin.export("user")[1:])} == {"****"}


def test_labels_times_and_the_list_pages_own_filters(db, site):
    query = {
        "pageNum": 1,
        "pageSize": 10,
        "userName": "",
        "deptId": 101,
        "params": {"endTime": "2024-02-04"},
    }
    listed = [{"user_id": 2, "sex": 2}, {"user_id": 3, "sex": "男"}, {"user_id": 4, "sex": "女"}]
    assert_same_rows(export(site.gate, "user", 1, filters=query), listed)
    site.admin.grant(5, "login_log", ["user_name", "status", "login_time"])
    db.execute(
        "UPDATE sys_dict_data SET dict_label = '未成功' WHERE dict_type = 'sys_common_status'"
    )
    rows = site.holding(5).export(
        "login_log", filters={"params.beginTime": "2024-02-01", "params": {}}
    )
    assert rows[1:] == [["=b", "未成功", "2024-02-01 00:30:00"]]
    refused(
        site.admin.request("user", filters={"params": {"begin": "2024-02-01"}}),
        422,
        "unknown_filter",
    )


def test_a_manager_has_the_roles_of_their_departments_and_approvers_are_found(site):
    site.holding(3, user=3)
    site.holding(2, user=6)
    assert [role["id"] for role in ok(site.holding(8).get("/export-roles"))["items"]] == ["3", "8"]
    assert [one.id for one in site.host.holders("exportgate:approve", None)] == ["1", "2"]


def test_step_up_goes_by_the_stored_hash_where_there_is_no_unlockscreen(db, site):
    def verify(secret):
        challenge = user.request("user", filters={"phonenumber": "138"}).json()["challenge_id"]
        answer = {"method": "password", "secret": secret}
        return user.post(f"/export-step-ups/{challenge}/verify", answer)

    # RuoYi's hashes have this prefix.
    stored = bcrypt.hashpw("密码 one".encode(), bcrypt.gensalt(4, prefix=b"2a")).decode()
    db.execute(f"UPDATE sys_user SET password = '{stored}' WHERE user_id = 2")
    site.admin.grant(1, "user", ["phone.full"])
    user = site.holding(1)
    for site.unlock_answer in WITHOUT_UNLOCKSCREEN:
        for wrong in (PASSWORD, stored, "长" * 100):
            refused(verify(wrong), 403, "step_up_failed")
        assert ok(verify("密码 one"))["proof"]


def test_without_the_hash_the_server_is_asked_and_a_missing_route_is_named(db, site):
    db.execute("ALTER TABLE sys_user DROP COLUMN password")
    caller = Caller(site.host.account("2", None), Origin("trace"), "user2")
    assert [site.host.check_password(caller, one) for one in (PASSWORD, "no")] == [True, False]
    for site.unlock_answer in WITHOUT_UNLOCKSCREEN:
        with pytest.raises(SetupError, match=r"read sys_user\.password"):
            site.host.check_password(caller, PASSWORD)


def test_addresses_are_not_trusted_unless_the_application_says_so(db, site):
    account = site.host.account("2", None)
    assert not site.host.has_trusted_addresses(account)
    changed = RuoYi(db.url, "http://127.0.0.1:1", trusted_addresses=True)
    assert changed.has_trusted_addresses(account)
