"""exportgate beside RuoYi-Vue: its user list and its login log. See README.md beside this file."""

import os

import sqlalchemy as sa

from exportgate import (
    UNSCOPED,
    Contains,
    DateTime,
    Equals,
    ExportGate,
    FromDay,
    Ids,
    Scene,
    Settings,
    Text,
    ToDay,
    Where,
    masks,
)
from exportgate.hosts import RuoYi

ruoyi = RuoYi(os.environ["RUOYI_DATABASE_URL"], os.environ["RUOYI_API_URL"])
user, dept, login = ruoyi.source.tables("sys_user", "sys_dept", "sys_logininfor")


def is_in_or_below(dept_id: int) -> sa.ColumnElement[bool]:
    """Match a department and all below it. `ancestors` is a comma-separated list of ids."""
    is_below = sa.func.find_in_set(dept_id, dept.c.ancestors) > 0
    return (dept.c.dept_id == dept_id) | is_below


users = Scene(
    "user",
    label="用户数据",
    source=ruoyi.source,
    permission="system:user:export",
    rows=user.outerjoin(dept, dept.c.dept_id == user.c.dept_id),
    where=user.c.del_flag == "0",
    key=user.c.user_id,
    scope={"dept": dept.c.dept_id, "user": user.c.user_id},
    list_shows_all_fields=True,
    fields=[
        Text("user_id", "用户序号", user.c.user_id),
        Text("user_name", "登录名称", user.c.user_name, identifying=True),
        Text("nick_name", "用户名称", user.c.nick_name),
        Text("dept_name", "部门名称", dept.c.dept_name),
        Text("phone", "手机号码", user.c.phonenumber, mask=masks.PHONE),
        ruoyi.labelled("sex", "用户性别", user.c.sex, "sys_user_sex"),
        ruoyi.labelled("status", "账号状态", user.c.status, "sys_normal_disable"),
        DateTime("create_time", "创建时间", user.c.create_time),
    ],
    filters={
        "ids": Ids(user.c.user_id, label="用户序号"),
        "userName": Contains(user.c.user_name, label="登录名称"),
        "phonenumber": Contains(user.c.phonenumber, label="手机号码"),
        "status": Equals(user.c.status, label="账号状态", choices={"0": "正常", "1": "停用"}),
        "deptId": Where(int, lambda dept_id, _: is_in_or_below(dept_id), label="部门编号"),
        "params.beginTime": FromDay(user.c.create_time, label="创建时间起"),
        "params.endTime": ToDay(user.c.create_time, label="创建时间止"),
    },
)

logins = Scene(
    "login_log",
    label="登录日志",
    source=ruoyi.source,
    permission="monitor:logininfor:export",
    rows=login,
    key=login.c.info_id,
    order=login.c.info_id.desc(),
    scope=UNSCOPED,  # RuoYi's own login log page has no data scope either.
    list_shows_all_fields=True,
    fields=[
        Text("info_id", "序号", login.c.info_id, identifying=True),
        Text("user_name", "用户账号", login.c.user_name),
        ruoyi.labelled("status", "登录状态", login.c.status, "sys_common_status"),
        Text("ip", "登录地址", login.c.ipaddr),
        Text("location", "登录地点", login.c.login_location),
        Text("browser", "浏览器", login.c.browser),
        Text("os", "操作系统", login.c.os),
        Text("message", "提示消息", login.c.msg),
        DateTime("login_time", "访问时间", login.c.login_time),
    ],
    filters={
        "ipaddr": Contains(login.c.ipaddr, label="登录地址"),
        "userName": Contains(login.c.user_name, label="用户账号"),
        "status": Equals(login.c.status, label="登录状态", choices={"0": "成功", "1": "失败"}),
        "params.beginTime": FromDay(login.c.login_time, label="访问时间起"),
        "params.endTime": ToDay(login.c.login_time, label="访问时间止"),
    },
)

settings = Settings(timezone="Asia/Shanghai", language="zh")
gate = ExportGate([users, logins], ruoyi, console=ruoyi.console, settings=settings)
