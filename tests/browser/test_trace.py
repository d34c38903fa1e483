"""The Trace page."""

import base64
import io

import pypdfium2 as pdfium
import pytest
from playwright.sync_api import expect

from exportgate import Policy
from tests.browser.steps import assert_accessible, button, downloaded, visit
from tests.support.files import read_csv
from tests.support.pictures import customers, page_of
from tests.tracing.test_inquiries import resaved

PASTE = """async encoded => {
  const bytes = Uint8Array.from(atob(encoded), letter => letter.charCodeAt(0));
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([bytes], "image.png", { type: "image/png" }));
  document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


@pytest.fixture
def site(db, deploy, serve):
    site = deploy(customers(db, "latin"), policy=Policy(full_rows=None, daily_rows=None))
    site.admin.grant("sales", "latin", ["code", "name", "city", "since", "balance"])
    for login in ("ann", "bob"):
        site.host.add(login, roles=["sales"], permissions=["export:latin"])
    site.url = serve(site.app)
    return site


def test_a_file_of_the_same_name_gets_its_own_answer(page, site, tmp_path):
    leak = tmp_path / "leak.csv"
    visit(page, site, "security", "trace")
    for login, other in [("ann", "bob"), ("bob", "ann")]:
        leak.write_bytes(site.user(login).file("latin"))
        page.locator("[type=file]").set_input_files(leak)
        expect(page.get_by_role("article")).to_contain_text(f"Sample {login}")
        expect(page.locator("main")).not_to_contain_text(other)

    leak.write_bytes(b"%PDF-1.7")
    page.locator("[type=file]").set_input_files(leak)
    expect(page.get_by_role("alert")).to_contain_text("damaged")
    expect(page.get_by_role("article")).to_have_count(0)


def test_every_candidate_can_be_seen_and_back_keeps_the_answer(page, site):
    for _ in range(27):
        content = site.user("ann").file("latin")
        site.clock.advance(minutes=5)
    visit(page, site, "security", "trace")
    page.get_by_role("textbox").fill(resaved(read_csv(content)[1:6]))
    button(page, "Trace").click()
    expect(page.get_by_role("article").first).to_contain_text("Explains 100% of the rows")
    button(page, "Show more (2 left)").click()
    expect(page.get_by_role("article")).to_have_count(27)

    page.get_by_role("article").first.get_by_role("link").last.click()
    expect(page.get_by_role("heading", name="Candidates only")).to_have_count(0)
    page.go_back()
    expect(page.get_by_role("heading", name="Candidates only")).to_be_visible()
    assert len(site.events("inquiry.made")) == 1


def test_a_pasted_picture_is_traced_and_saved_for_a_case_file(page, site):
    site.user("ann").file("latin", "pdf")
    picture = io.BytesIO()
    page_of(site.user("bob").file("latin", "pdf"), 2).save(picture, "PNG")
    visit(page, site, "security", "trace")
    page.evaluate(PASTE, base64.b64encode(picture.getvalue()).decode())
    expect(page.get_by_role("heading", name="Source found")).to_be_visible()
    expect(page.get_by_role("article")).to_contain_text("Sample bob")
    expect(page.get_by_role("img", name="measured rows marked")).to_be_visible()
    assert_accessible(page)

    _, saved = downloaded(page, button(page, "Save as PDF").click)
    text = " ".join(one.get_textpage().get_text_range() for one in pdfium.PdfDocument(saved))
    assert ["Source found" in text, "Sample bob" in text, "Sample ann" in text] == [
        True,
        True,
        False,
    ]
