"""The states of an attachment link."""

import pytest
from playwright.sync_api import expect

from exportgate_iot.tables import approvals
from tests.browser.steps import assert_accessible, button, downloaded, log_in
from tests.iot.conftest import start  # noqa: F401
from tests.support.host import PASSWORD


@pytest.fixture
def site(start, serve):  # noqa: F811
    site = start()
    site.link = f"{serve(site.app)}/export-attachments/voucher1"
    key = site.world.rows(approvals.attachment, ref="voucher1")[0].file_key
    (site.stored,) = site.gate.settings.data_dir.rglob(key.rpartition("/")[2])
    return site


def test_an_account_without_access_is_refused_and_another_gets_the_file(page, site):
    site.world.attach("marked-up", "<u>a.png", b"a picture")
    page.goto(site.link.replace("voucher1", "marked-up"))
    log_in(page, "other_agent", PASSWORD)
    expect(page.get_by_role("heading")).to_have_text("No access")
    assert_accessible(page)
    button(page, "Use another account").click()
    assert downloaded(page, lambda: log_in(page, "agent", PASSWORD))[1] == b"a picture"
    expect(page.get_by_role("status")).to_have_text("<u>a.png")


def test_a_missing_file_is_distinguished_from_a_store_that_fails(page, site):
    site.stored.unlink()
    page.goto(site.link)
    log_in(page, "agent", PASSWORD)
    expect(page.get_by_role("heading")).to_have_text("The file is missing")
    site.stored.symlink_to(site.stored)
    page.reload()
    expect(page.get_by_role("heading")).to_have_text("The file store is not answering")
    site.stored.unlink()
    site.stored.write_bytes(b"back again")
    assert downloaded(page, button(page, "Try again").click) == ("转账截图.png", b"back again")
