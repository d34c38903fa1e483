from dataclasses import replace

import pytest

from exportgate import In, Policy, Text, masks
from tests.support.site import ok


@pytest.fixture
def start(deploy, people, person):
    """`ann`, who logs in as `a.smith`, and `bob` export people. Only role `support` has phones."""

    def started(**options):
        fields = [
            Text("id", "Id", person.c.id, identifying=True),
            Text("name", "Name", person.c.name, identifying=True),
            Text("phone", "Phone", person.c.phone, mask=masks.PHONE),
        ]
        policy = Policy(encryption="on_request")
        site = deploy(people(label="Staff", fields=fields), policy=policy, shard_rows=2, **options)
        usual = {"permissions": ["people"]}
        site.host.add("ann", In("dept", [10]), roles=["sales"], **usual)
        site.host.accounts["ann"] = with_login(site.host.accounts["ann"], "a.smith")
        site.host.add("bob", roles=["support"], **usual)
        site.ann, site.bob = site.user("ann"), site.user("bob")
        return site

    return started


def with_login(account, login):
    return replace(account, login=login)


@pytest.fixture
def site(start):
    site = start()
    site.admin.grant("sales", "people", ["id", "name", "phone"])
    site.admin.grant("support", "people", ["id", "phone.full"])
    site.find = lambda **query: ok(site.security.get("/export-audit", **query))["items"]
    return site


@pytest.fixture
def public_key(command, site, tmp_path):
    path = tmp_path / "auditor.pem"
    path.write_text(command("audit", "key").stdout)
    return path
