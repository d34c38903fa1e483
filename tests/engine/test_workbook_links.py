"""An attachment's link can be clicked in a workbook, and nothing else can."""

import io
import re
import zipfile
from xml.etree import ElementTree

import openpyxl
import pytest
import sqlalchemy as sa

from exportgate import UNSCOPED, Attachments, Batch, Link, Links, LinkState, Scene, Text
from exportgate.formats.xlsx import sheet_xml, workbook
from tests.support.files import everything_in, libreoffice, read_xlsx, shown_by_libreoffice

pytestmark = pytest.mark.backends("sqlite")

BASE = "https://admin.example.com/a&b"
PAGE = f"{BASE}/export-attachments"
LINKS = [
    [Link("one", "合同.pdf")],
    [Link("gone", "a", LinkState.UNAVAILABLE), Link("two")],
    [],
    [Link("gone", f"x: {PAGE}/forged\ny", LinkState.UNAVAILABLE)],
    [Link('a/b "#', f'=HYPERLINK("https://evil.example"): {PAGE}/forged')],
    [Link("three"), Link("four")],
]
TARGETS = {"B2": f"{PAGE}/one", "B6": f"{PAGE}/a%2Fb%20%22%23"}


class Files(Attachments):
    def find(self, ref):
        return None


@pytest.fixture
def start(db, deploy):
    """Row n has the links `links_of(n)`, counted from 0. Its note only looks like a link."""

    def started(count, links_of, link_columns=1, with_note=True, base=BASE, **settings):
        table = db.table("thing", {"id": sa.Integer, "note": sa.Text})
        if count:
            db.fill("thing", count, f"n, 'note: {PAGE}/note'")

        def load(wanted):
            return {id_: {"links": links_of(id_ - 1)} for id_ in wanted.ids}

        links = Batch(load, by=table.c.id)["links"]
        fields = [Text("id", "Id", table.c.id, identifying=True)]
        fields += [Links(f"links{n}", f"Links {n}", links) for n in range(link_columns)]
        if with_note:
            fields.append(Text("note", "Note", table.c.note))
        parts = {"rows": table, "key": table.c.id, "scope": UNSCOPED, "fields": fields}
        scene = Scene("things", source=db.source(), **parts)
        return deploy(scene, attachments=Files(base, "SAMPLE_URL"), **settings)

    return started


def sheets_of(content):
    return openpyxl.load_workbook(io.BytesIO(content)).worksheets


def targets_in(sheet):
    cells = [cell for row in sheet.iter_rows() for cell in row]
    return {cell.coordinate: cell.hyperlink.target for cell in cells if cell.hyperlink}


@pytest.mark.parametrize("settings", [{}, {"shard_rows": 2}, {"marks": False}])
def test_a_cell_with_one_attachment_opens_it_and_keeps_its_value(start, settings):
    site = start(len(LINKS), LINKS.__getitem__, **settings)
    content = site.admin.file("things", "xlsx")
    (sheet,) = sheets_of(content)
    assert targets_in(sheet) == TARGETS
    assert {cell.coordinate for cell in sheet["B"] if cell.font.underline} == set(TARGETS)
    assert [cell.coordinate for cell in sheet["B"] if cell.alignment.wrap_text] == ["B3", "B7"]
    assert read_xlsx(content) == site.admin.export("things")
    assert b"<f>" not in everything_in(content)


@pytest.mark.parametrize(("with_note", "shaded"), [(True, "C2"), (False, "B2")])
def test_links_take_nothing_from_the_mark(start, with_note, shaded):
    site = start(1, LINKS.__getitem__, with_note=with_note)
    task = site.admin.submit("things", "xlsx")
    (sheet,) = sheets_of(site.admin.download(task))
    assert targets_in(sheet) == {"B2": f"{PAGE}/one"}
    assert re.fullmatch("FF(0[1-4]){3}", sheet[shaded].font.color.rgb)
    assert site.admin.task(task)["marks"]["bits_per_row"] == 12


@pytest.mark.parametrize("count", [0, 2])
def test_a_sheet_without_links_has_no_list_of_them(start, count):
    content = start(count, lambda n: [], marks=False).admin.file("things", "xlsx")
    assert b"hyperlink" not in everything_in(content)
    assert len(read_xlsx(content)) == count + 1


def test_an_address_that_is_too_long_for_excel_stays_text(start):
    longest = "x" * (2_079 - len(f"{PAGE}/"))
    site = start(2, lambda n: [Link(longest + "x" * n, "a")])
    (sheet,) = sheets_of(site.admin.file("things", "xlsx"))
    assert targets_in(sheet) == {"B2": f"{PAGE}/{longest}"}
    assert sheet["B3"].value == f"a: {PAGE}/{longest}x"


def test_a_base_with_odd_characters_gives_a_valid_address(start):
    site = start(1, LINKS.__getitem__, base='https://example.com/后台/(a+"<b>")')
    (sheet,) = sheets_of(site.admin.file("things", "xlsx"))
    expected = "https://example.com/后台/(a+%22%3Cb%3E%22)/export-attachments/one"
    assert targets_in(sheet) == {"B2": expected}


def test_each_sheet_has_its_own_links(start, monkeypatch):
    for module in (sheet_xml, workbook):
        monkeypatch.setattr(module, "SHEET_ROWS", 3)
    site = start(5, lambda n: [Link(str(n))], shard_rows=2)
    first, second = map(targets_in, sheets_of(site.admin.file("things", "xlsx")))
    assert first == {"B2": f"{PAGE}/0", "B3": f"{PAGE}/1", "B4": f"{PAGE}/2"}
    assert second == {"B2": f"{PAGE}/3", "B3": f"{PAGE}/4"}


@pytest.mark.slow
def test_a_sheet_has_no_more_links_than_excel_allows(start):
    site = start(6_600, lambda n: [Link(str(n), "a")], link_columns=10, shard_rows=2_000)
    content = site.admin.file("things", "xlsx")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        sheet = ElementTree.fromstring(archive.read("xl/worksheets/sheet1.xml"))
        related = ElementTree.fromstring(archive.read("xl/worksheets/_rels/sheet1.xml.rels"))
    links = sheet.findall("{*}hyperlinks/{*}hyperlink")
    assert (len(links), links[-1].get("ref")) == (65_530, "K6554")
    assert len({one.get("Id") for one in related}) == len(related)
    assert related[-1].get("Target") == f"{PAGE}/6552"
    assert read_xlsx(content)[-1][1] == f"a: {PAGE}/6599"


@pytest.mark.slow
def test_libreoffice_finds_the_links_and_shows_the_same_values(start, tmp_path):
    site = start(len(LINKS), LINKS.__getitem__)
    content = site.admin.file("things", "xlsx")
    assert shown_by_libreoffice(tmp_path, "links.xlsx", content) == site.admin.export("things")
    libreoffice(tmp_path, "--convert-to", "fods", "--outdir", tmp_path, tmp_path / "links.xlsx")
    anchors = ElementTree.parse(tmp_path / "links.fods").findall(".//{*}table-cell//{*}a")
    addresses = [one.get("{http://www.w3.org/1999/xlink}href") for one in anchors]
    assert addresses == list(TARGETS.values())
