"""PDF as a format, the policy's limit on formats, and short documents.

Files are read back with PDFium, which has no code in common with what wrote them.
"""

import io
import re
import subprocess
import sys
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
import pytest
import sqlalchemy as sa
from PIL import Image

from exportgate import (
    UNSCOPED,
    AtMost,
    Contains,
    Decimal,
    Policy,
    ProblemError,
    Scene,
    Settings,
    SetupError,
    Text,
    masks,
    testing,
)
from exportgate.cli import doctor
from exportgate.formats.pdf import Pdf, table
from exportgate.formats.pdf.document import write_document
from exportgate.formats.pdf.fonts import find_fonts
from exportgate.marks.heights import PERIOD, ROW_POINTS, height_levels
from tests.support.mail import running_smtp
from tests.support.server import environment_of, run, serving
from tests.support.site import build_gate, ok, refused

pytestmark = [pytest.mark.slow, pytest.mark.backends("sqlite")]

UNGUARDED = Policy(full_rows=None, approval_rows=None, daily_rows=None)


@pytest.fixture(autouse=True)
def fonts():
    """The usual fonts. The first is a Latin one."""
    try:
        found = find_fonts(())
    except ProblemError as refusal:
        pytest.skip(str(refusal))
    if not all(map(found.font_of, "ł𠮷😀")):
        pytest.skip("fonts-liberation, fonts-noto-cjk or fonts-dejavu-core is not installed")
    return found.fonts


@pytest.fixture
def wide(db):
    """Declares the scene `wide`, with two rows that have this value in each of its columns."""

    def declare(count, value):
        columns = {"id": sa.Integer, "v": sa.Text}
        rows = db.table("wide", columns, [(1, value), (2, value)])
        fields = [Text(f"v{number}", f"H{number}", rows.c.v) for number in range(count)]
        return Scene(
            "wide", source=db.source(), rows=rows, key=rows.c.id, scope=UNSCOPED, fields=fields
        )

    return declare


def pages_of(content, password=None):
    document = pdfium.PdfDocument(content, password=password)
    return [page.get_textpage().get_text_range() for page in document]


def lines_of(content):
    return [line.strip() for page in pages_of(content) for line in page.splitlines()]


def box_of(page, text):
    """The left, bottom, right and top of the first place where the page has this text."""
    text_page = page.get_textpage()
    start, count = text_page.search(text, match_case=True).get_next()
    left, bottom, _, _ = text_page.get_charbox(start, loose=True)
    _, _, right, top = text_page.get_charbox(start + count - 1, loose=True)
    return left, bottom, right, top


def row_heights_of(content):
    """The distances between the rules, over all pages."""
    heights = []
    for page in pdfium.PdfDocument(content):
        rules = page.get_objects([pdfium_c.FPDF_PAGEOBJ_PATH])
        levels = [rule.get_bounds()[1] for rule in rules]
        heights += [upper - lower for upper, lower in pairwise(levels)]
    return heights


def assert_inside_the_pages(content):
    for page in pdfium.PdfDocument(content):
        for item in page.get_objects():
            left, bottom, right, top = item.get_bounds()
            assert 0 <= left <= right <= page.get_width()
            assert 0 <= bottom <= top <= page.get_height()


def offered(user, **parameters):
    return [one["name"] for one in ok(user.get("/export-formats", **parameters))["items"]]


class TestTheTable:
    def test_every_row_is_there_in_order_under_a_header_on_numbered_pages(self, deploy, values):
        cells = [f"8986{number:016}" for number in range(150)]
        site = deploy(values(sa.Text, cells), shard_rows=40, policy=UNGUARDED)
        task = site.admin.finish(site.admin.submit("values", "pdf"))
        response = site.admin.get(site.admin.ticket(task))
        assert response.headers["content-type"] == "application/pdf"
        assert task["file_name"].endswith(".pdf")
        pages = pages_of(response.content)
        assert len(pages) == 3
        for number, page in enumerate(pages, 1):
            assert "Id V" in page.splitlines()
            assert f"{number} / 3" in page
        rows = [line for line in lines_of(response.content) if "8986" in line]
        assert rows == [f"{number} {cell}" for number, cell in enumerate(cells, 1)]

    def test_an_empty_export_has_its_header(self, deploy, values):
        content = deploy(values(sa.Text, [])).admin.file("values", "pdf")
        assert len(pages_of(content)) == 1
        assert "Id V" in lines_of(content)

    def test_numbers_end_at_one_edge(self, deploy, values):
        site = deploy(values(sa.Numeric(12, 2), [7.25, -123456.5], Decimal))
        (page,) = pdfium.PdfDocument(site.admin.file("values", "pdf"))
        short, long = box_of(page, "7.25"), box_of(page, "-123456.50")
        assert short[2] == pytest.approx(long[2], abs=0.1)
        assert short[0] > long[0] + 10

    def test_text_of_several_scripts_comes_back_whole_from_embedded_subsets(self, deploy, values):
        cells = [
            "刘䶮",
            "𠮷田",
            "京A12345",
            "Stanisław",
            "Иван",
            "张ł😀",
            "한국어",
            r"(a\b) {nb} **c**",
        ]
        content = deploy(values(sa.Text, cells)).admin.file("values", "pdf")
        expected = [f"{number} {cell}" for number, cell in enumerate(cells, 1)]
        assert [line for line in lines_of(content) if line in expected] == expected
        (page,) = pdfium.PdfDocument(content)
        for text in page.get_objects([pdfium_c.FPDF_PAGEOBJ_TEXT]):
            assert pdfium_c.FPDFFont_GetIsEmbedded(pdfium_c.FPDFTextObj_GetFont(text))
        assert len(content) < 100_000

    def test_what_has_no_shape_of_its_own_is_shown_as_the_eye_expects(self, deploy, values):
        cells = [
            "Jose\u0301",
            "\u202d138\u200b00\u202c",
            "a\tb",
            "one\r\ntwo\u2028three",
            "❤\ufe0f",
        ]
        lines = lines_of(deploy(values(sa.Text, cells)).admin.file("values", "pdf"))
        assert {"1 José", "2 13800", "3 a b", "one", "two", "three", "5 ❤"} <= set(lines)

    @pytest.mark.parametrize("piece", ["word{} and ", "备注{}，", "x{}"])
    def test_a_cell_taller_than_a_page_continues_and_loses_nothing(self, deploy, values, piece):
        long = "".join(piece.format(number) for number in range(9000))
        site = deploy(values(sa.Text, ["before", long, "after"]), marks=False)
        content = site.admin.file("values", "pdf")
        assert len(pages_of(content)) > 2
        text = re.sub(r"\d+ / \d+|values|Id V", "", "\n".join(lines_of(content)))
        assert "".join(text.split()) == f"1before2{long.replace(' ', '')}3after"
        assert_inside_the_pages(content)

    @pytest.mark.parametrize(
        ("count", "size"), [(4, (595, 842)), (7, (842, 595)), (10, (1191, 842)), (30, (3370, 2384))]
    )
    def test_the_page_grows_so_that_ids_stay_whole(self, deploy, wide, count, size):
        iccid = "89860000000000000001"
        content = deploy(wide(count, iccid)).admin.file("wide", "pdf")
        (page,) = pdfium.PdfDocument(content)
        assert tuple(map(round, page.get_size())) == size
        assert pages_of(content)[0].split().count(iccid) == 2 * count
        assert_inside_the_pages(content)

    def test_on_the_largest_page_text_wraps(self, deploy, wide):
        content = deploy(wide(25, "some words " * 9)).admin.file("wide", "pdf")
        assert pages_of(content)[0].split().count("words") == 2 * 25 * 9
        assert min(row_heights_of(content)) > 30
        assert_inside_the_pages(content)


class TestFailures:
    def test_a_table_too_wide_names_the_first_column_that_does_not_fit(self, deploy, wide):
        error = deploy(wide(40, "89860000000000000001")).admin.failure("wide", "pdf")
        assert error["code"] == "table_too_wide"
        assert "H31 " in error["detail"]

    @pytest.mark.parametrize(
        ("text", "code"),
        [
            ("\U00030000", "glyph_missing"),
            ("\x07", "text_unsupported"),
            ("שלום", "text_unsupported"),
            ("سلام", "text_unsupported"),
            ("\u202eabc", "text_unsupported"),
            ("नमस्ते", "text_unsupported"),
            ("q\u0301", "text_unsupported"),
            ("😀\u200d😀", "text_unsupported"),
            ("🇨🇳", "text_unsupported"),
            ("\uef00", "text_unsupported"),
        ],
    )
    def test_text_that_cannot_be_shown_names_its_place_only(self, deploy, values, text, code):
        site = deploy(values(sa.Text, ["a", "b", "c", f"secret {text}"]), shard_rows=2)
        error = site.admin.failure("values", "pdf")
        assert error["code"] == code
        assert "key '4', V has" in error["detail"]
        assert "secret" not in error["detail"]
        assert text not in error["detail"]
        assert site.stored_files() == []

    def test_only_the_fonts_of_the_setting_are_used(self, deploy, people, person, values, fonts):
        chinese_header = people(fields=[Text("name", "姓名", person.c.name)])
        site = deploy(values(sa.Text, ["张三"]), chinese_header, pdf_fonts=[fonts[0].path])
        assert site.admin.failure("values", "pdf")["code"] == "glyph_missing"
        error = site.admin.failure("people", "pdf")
        assert error["code"] == "glyph_missing"
        assert "The header 姓名" in error["detail"]

    def test_too_much_text_fails(self, deploy, values, monkeypatch):
        monkeypatch.setattr(table, "MAX_LINES", 100)
        error = deploy(values(sa.Text, ["a\n" * 100])).admin.failure("values", "pdf")
        assert error["code"] == "too_much_text"


class TestWatermarks:
    def test_each_page_has_the_owner_and_the_code_which_traces_the_export(self, deploy, values):
        site = deploy(values(sa.Text, ["a"] * 70))
        task = site.admin.finish(site.admin.submit("values", "pdf"))
        assert {"property", "footer", "background", "height"} <= set(task["marks"]["layers"])
        content = site.admin.download(task)
        document = pdfium.PdfDocument(content)
        code = document.get_metadata_value("Keywords").removeprefix("Trace ")
        for page in pages_of(content):
            assert f"Trace {code}" in page
            assert page.count("Sample Admin (1) 2026-03-01 04:00") > 4
        answer = ok(site.security.call("POST", "/export-inquiries", data={"text": code}))
        assert [match["task_id"] for match in answer["matches"]] == [task["id"]]

        picture = document[0].render().to_pil().convert("L")
        beside_the_table = picture.crop((300, 100, 595, 750))
        darkest, _ = beside_the_table.getextrema()
        assert 220 < darkest < 245

    def test_rows_have_the_heights_of_their_export(self, deploy, values):
        cells = ["a"] * 150
        cells[3] = "two\nlines"
        site = deploy(values(sa.Text, cells), shard_rows=40, policy=UNGUARDED)
        task = site.admin.submit("values", "pdf")
        heights = row_heights_of(site.admin.download(task))
        levels = height_levels(site.service._parts.core.keys.current, task["id"])
        points = [ROW_POINTS[levels[row % PERIOD]] for row in range(150)]
        expected = [point * heights[0] / points[0] for point in points]
        expected[3] += 11
        assert heights == pytest.approx(expected, abs=0.03)

    def test_turned_off_there_is_none(self, deploy, values):
        content = deploy(values(sa.Text, ["a"] * 20), marks=False).admin.file("values", "pdf")
        (page,) = pages_of(content)
        assert "Trace" not in page
        assert "Sample Admin" not in page
        assert pdfium.PdfDocument(content).get_metadata_value("Keywords") == ""
        heights = row_heights_of(content)
        assert heights == pytest.approx([heights[0]] * 20, abs=0.02)

    def test_a_name_that_cannot_be_shown_does_not_stop_the_export(self, deploy, values):
        site = deploy(values(sa.Text, ["a"]))
        site.host.add("שלום", id="7", super_admin=True)
        site.host.accounts["owner"] = site.host.accounts["שלום"]
        content = site.user("owner").file("values", "pdf")
        assert "Sample [U+05E9][U+05DC][U+05D5][U+05DD] (7)" in pages_of(content)[0]
        assert_inside_the_pages(content)


def test_it_is_encrypted_with_aes_256_and_the_password_that_was_sent(deploy, values):
    with running_smtp() as mail:
        site = deploy(values(sa.Text, ["张三"]), **mail.settings)
        site.host.add("ann", super_admin=True, email="ann@example.com")
        ann = site.user("ann")
        task = ann.finish(ann.submit("values", "pdf", encrypt=True))
        (password,) = re.findall(r"(?:\w{5}-){3}\w{5}", "".join(mail.to("ann@example.com")))
    content = ann.download(task)
    assert task["file_name"].endswith(".pdf")
    for wrong in (None, "wrong"):
        with pytest.raises(pdfium.PdfiumError, match="password"):
            pages_of(content, wrong)
    document = pdfium.PdfDocument(content, password=password)
    assert pdfium_c.FPDF_GetSecurityHandlerRevision(document) == 6
    assert "1 张三" in pages_of(content, password)[0]
    keywords = document.get_metadata_value("Keywords")
    assert keywords.startswith("Trace ")
    assert b"exportgate" not in content, "the properties are encrypted too"


class TestRowLimit:
    @pytest.fixture
    def site(self, deploy, people, person, monkeypatch):
        """The limit is 3 of the 5 people. A filter on the masked phone has a guarded count."""
        monkeypatch.setattr(Pdf, "max_rows", 3)
        fields = [
            Text("id", "Id", person.c.id),
            Text("phone", "Phone", person.c.phone, mask=masks.PHONE),
            Text("name", "Name", person.c.name, sensitive=True),
        ]
        filters = {
            "max": AtMost(person.c.id),
            "phone": Contains(person.c.phone),
            "name": Contains(person.c.name),
        }
        return deploy(people(fields=fields, filters=filters))

    def test_more_rows_are_refused_at_the_request_for_that_format_only(self, site):
        refusal = refused(site.admin.request("people", "pdf", {"max": 4}), 422, "too_many_rows")
        assert "More than 3 rows match, which is the limit of the format PDF" in refusal["detail"]
        assert "3 138****0003 Cai" in lines_of(site.admin.file("people", "pdf", {"max": 3}))
        assert len(site.admin.column("people")) == 5

    def test_rows_that_came_after_the_request_count(self, db, site, person):
        task = site.admin.submit("people", "pdf", {"max": 3})
        db.insert(person, [(0, "Zed", "13800000000", 10, 0)])
        assert site.admin.finish(task)["error"]["code"] == "rows_grew"

    def test_a_guarded_count_is_not_told_before_the_approval(self, site):
        over = site.admin.submit("people", "pdf", {"phone": "138"})
        under = site.admin.submit("people", "pdf", {"phone": "0001"})
        for member in ("status", "row_count", "guards"):
            assert over[member] == under[member]
        waiting = {task["id"]: task for task in ok(site.security.get("/export-approvals"))["items"]}
        assert "over_limit" in [guard["code"] for guard in waiting[over["id"]]["guards"]]
        error = site.admin.finish(site.approved(over))["error"]
        assert error["code"] == "too_many_rows"
        assert "PDF" in error["detail"]
        assert site.admin.finish(site.approved(under))["status"] == "completed"

    def test_a_guarded_count_is_not_told_before_the_step_up(self, site, monkeypatch):
        monkeypatch.setattr(Pdf, "max_rows", 1)
        filters = {"name": "e"}
        challenge = refused(site.admin.request("people", "pdf", filters), 403, "step_up_required")
        proof = site.admin.prove(challenge)
        refused(site.admin.request("people", "pdf", filters, proof), 422, "too_many_rows")


class TestAvailability:
    def test_without_a_library_it_is_refused_and_not_offered(self, site, monkeypatch):
        assert offered(site.admin) == ["xlsx", "csv", "pdf", "parquet"]
        monkeypatch.setitem(sys.modules, "fpdf", None)  # How Python marks a module as missing.
        assert offered(site.admin) == ["xlsx", "csv", "parquet"]
        refusal = refused(site.admin.request("people", "pdf"), 422, "format_unavailable")
        assert "pip install '.[pdf]'" in refusal["detail"]

    def test_without_an_installed_font_it_says_what_to_install(self, site, monkeypatch, tmp_path):
        monkeypatch.setattr("exportgate.formats.pdf.fonts._FOLDERS", [tmp_path])
        refusal = refused(site.admin.request("people", "pdf"), 422, "format_unavailable")
        assert "fonts-noto-cjk" in refusal["detail"]

    @pytest.mark.parametrize("content", [None, b"", b"not a font, but long enough to be read"])
    def test_a_font_that_cannot_be_read_is_named(self, deploy, people, tmp_path, content):
        path = tmp_path / "mine.ttf"
        if content is not None:
            path.write_bytes(content)
        site = deploy(people(), pdf_fonts=[path])
        assert offered(site.admin, scene="people") == ["xlsx", "csv", "parquet"]
        refusal = refused(site.admin.request("people", "pdf"), 422, "format_unavailable")
        assert "'mine.ttf'" in refusal["detail"]
        assert "EXPORTGATE_PDF_FONTS" in refusal["detail"]

    def test_a_scene_left_without_a_format_says_why(self, deploy, people):
        site = deploy(people(), policy=Policy(formats=["pdf"]), pdf_fonts=["gone.ttf"])
        refused(site.admin.get("/export-formats", scene="people"), 422, "format_unavailable")

    def test_the_variable_lists_files_with_commas(self, monkeypatch):
        monkeypatch.setenv("EXPORTGATE_PDF_FONTS", "/fonts/My Font.ttf, b.otf")
        assert list(map(str, Settings().pdf_fonts)) == ["/fonts/My Font.ttf", "b.otf"]

    def test_doctor_says_what_is_missing(self, people, place, command, monkeypatch, fonts):
        def said(formats=None, **settings):
            gate = build_gate([people()], place, policy=Policy(formats=formats), **settings)
            monkeypatch.setattr(doctor, "load_gate", lambda _: gate)
            (line,) = re.findall(r".*  formats.*", command("doctor").stdout)
            return line

        assert said() == "ok    formats"
        assert said(pdf_fonts=[fonts[0].path]).startswith("WARN  formats: a PDF with Chinese")
        assert said(pdf_fonts=["gone.ttf"]).startswith("WARN  formats: pdf is not offered")
        assert said(["csv"], pdf_fonts=["gone.ttf"]) == "ok    formats"
        assert said(["pdf"], pdf_fonts=["gone.ttf"]).startswith("FAIL  formats: 'people' has no")

    def test_the_libraries_are_not_imported_until_they_are_needed(self):
        program = "import sys, exportgate.cli, exportgate.formats.pdf.document; print(*sys.modules)"
        imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
        assert "exportgate.formats.pdf" in imported
        assert {"fpdf", "pypdf", "fontTools"}.isdisjoint(imported)


class TestPolicy:
    POLICY = Policy(formats=["xlsx", "csv"], scenes={"people": {"formats": ["pdf", "xlsx"]}})

    def test_a_scene_has_only_its_formats(self, deploy, people):
        site = deploy(people(), people("others"), policy=self.POLICY)
        assert offered(site.admin, scene="people") == ["pdf", "xlsx"]
        assert offered(site.admin, scene="others") == offered(site.admin) == ["xlsx", "csv"]
        refused(site.admin.get("/export-formats", scene="nothing"), 422, "unknown_scene")
        refusal = refused(site.admin.request("people", "csv"), 403, "format_forbidden")
        assert refusal["detail"].endswith("The policy allows: pdf, xlsx.")
        assert refusal["formats"] == ["pdf", "xlsx"]
        refused(site.admin.request("others", "pdf"), 403, "format_forbidden")
        assert len(site.admin.export("people", "xlsx")) == len(site.admin.export("others")) == 6

    def test_a_rerun_goes_by_the_policy_of_today(self, deploy, people):
        before = deploy(people())
        task = before.admin.finish(before.admin.submit("people", "csv"))
        site = deploy(people(), policy=self.POLICY)
        site.clock.advance(hours=1)
        refused(site.admin.post(f"/export-tasks/{task['id']}/rerun"), 403, "format_forbidden")

    @pytest.mark.parametrize("formats", ["pdf", [], ["docx"], ["PDF"], [None], {"pdf"}, False])
    def test_wrong_formats_stop_the_start(self, formats):
        message = (
            "formats must be a list of one or more of xlsx, csv, pdf, parquet, or None for all"
        )
        with pytest.raises(SetupError, match=message):
            Policy(formats=formats)
        with pytest.raises(SetupError, match=message):
            Policy(scenes={"people": {"formats": formats}})

    def test_a_hosts_own_tests_still_get_their_rows(self, people, place):
        gate = build_gate([people()], place, policy=self.POLICY)
        names = [row["name"] for row in testing.export(gate, "people", 1)]
        assert names == ["Ann", "Bob", "Cai", "Dee", "Eve"]

    def test_the_command_takes_the_scenes_first_format(self, db, person, place, tmp_path):
        app = tmp_path / "only_pdf.py"
        app.write_text(ONLY_PDF.format(url=db.url))
        with serving("serve", app, **environment_of(place | {"workers": 1})) as server:
            arguments = ["export", "people", "--url", server.url, "--token", "admin"]
            assert run(*arguments, cwd=tmp_path).returncode == 0
            as_csv = run(*arguments, "--out", "people.csv", cwd=tmp_path)
        (written,) = tmp_path.glob("*.pdf")
        assert "Ann" in lines_of(written.read_bytes())
        assert "format_forbidden" in as_csv.stderr
        assert not (tmp_path / "people.csv").exists()


ONLY_PDF = """
from exportgate import UNSCOPED, ExportGate, Policy, Scene, Source, Text
from tests.support.host import Host

db = Source({url!r})
(person,) = db.tables("person")
fields = [Text("name", "Name", person.c.name)]
scene = Scene("people", source=db, rows=person, key=person.c.id, scope=UNSCOPED, fields=fields)
gate = ExportGate([scene], Host(), policy=Policy(scenes=dict(people=dict(formats=["pdf"]))))
"""


class TestDocument:
    def test_text_wraps_over_numbered_pages(self):
        words = [f"word{number}" for number in range(1500)]
        sections = [("导出", [("申请人", "张三"), ("Filters", " ".join(words))]), ("Empty", [])]
        content = write_document("溯源报告", sections, settings=Settings())
        pages = pages_of(content)
        assert len(pages) > 2
        assert lines_of(content)[:3] == ["溯源报告", "导出", "申请人 张三"]
        assert re.findall(r"word\d+", " ".join(pages)) == words
        for number, page in enumerate(pages, 1):
            assert f"{number} / {len(pages)}" in page
        assert_inside_the_pages(content)

    def test_what_cannot_be_shown_becomes_its_code_point(self, fonts):
        settings = Settings(pdf_fonts=[fonts[0].path])
        content = write_document("T\ud800", [("H\x00", [("א", "a𠮷b")])], settings=settings)
        assert lines_of(content)[:3] == ["T[U+D800]", "H[U+0000]", "[U+05D0] a[U+20BB7]b"]

    def test_pictures_keep_their_shape_and_fit_a_page(self):
        sizes = [(3000, 1000), (500, 4000), (40, 30)]
        pictures = []
        for size in sizes:
            jpeg = io.BytesIO()
            Image.new("RGB", size, "grey").save(jpeg, "JPEG")
            pictures.append(jpeg.getvalue())
        content = write_document("T", [], settings=Settings(), pictures=pictures)
        shapes = []
        for page in pdfium.PdfDocument(content):
            for picture in page.get_objects([pdfium_c.FPDF_PAGEOBJ_IMAGE]):
                left, bottom, right, top = picture.get_bounds()
                shapes.append((right - left) / (top - bottom))
        assert shapes == pytest.approx([width / height for width, height in sizes], rel=0.01)
        assert_inside_the_pages(content)

    def test_without_a_font_it_refuses(self):
        with pytest.raises(ProblemError, match="EXPORTGATE_PDF_FONTS"):
            write_document("T", [], settings=Settings(pdf_fonts=["gone.ttf"]))
