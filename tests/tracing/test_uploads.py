"""An upload is read whatever its kind, and no upload can exhaust the process that asked."""

import base64
import csv
import gzip
import hashlib
import io
import json
import sys
import sysconfig
import tarfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import psutil
import pytest
import pyzipper
import sqlalchemy as sa
from msoffcrypto.format.ooxml import OOXMLFile
from PIL import Image, ImageDraw

from exportgate import UNSCOPED, ProblemError, Scene, Text
from exportgate.tracing.reading import read_upload
from exportgate.tracing.upload_answer import read_answer
from exportgate.tracing.uploads import limits
from tests.support import costly_uploads
from tests.support.files import libreoffice

pytestmark = pytest.mark.slow  # Each upload is read in a process of its own.

CODE = "Y44M-AHEN-P9T6"
LINES = ['8986001,"张三",12', '"8986002",Bob,"13"', '8986003,"Cy",14']
CSV = "\r\n".join(LINES)
ROWS = [["8986001", "张三", "12"], ["8986002", "Bob", "13"], ["8986003", "Cy", "14"]]
QUOTES = [[False, True, False], [True, False, True], [False, True, False]]
ICCIDS = [f"8986{number:016}" for number in range(40)]

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])
with_memory_cap = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")


def read(content, encoding=None, **caps):
    if isinstance(content, str):
        content = content.encode()
    return read_upload(io.BytesIO(content), encoding, **caps)


def texts(leak):
    return [[[cell.text for cell in row] for row in table] for table in leak.tables]


def values(leak):
    return {cell.text for table in leak.tables for row in table for cell in row}


def notes(leak):
    return " ".join(note.render("en") for note in leak.notes)


def readers():
    """The reading processes that this process has started, and not yet waited for."""
    children = psutil.Process().children()
    return [child for child in children if child.pid not in earlier_children]


earlier_children = set()


@pytest.fixture(autouse=True)
def _note_other_children():
    earlier_children.update(child.pid for child in psutil.Process().children())


def refusal(content, encoding=None, **caps):
    with pytest.raises(ProblemError) as raised:
        read(content, encoding, **caps)
    assert readers() == []
    assert raised.value.detail.render("zh") != str(raised.value)
    return f"{raised.value.code}: {raised.value}"


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def encrypted_workbook():
    rows = [[f"{number}:{iccid}" for number in range(30)] for iccid in ICCIDS]
    OOXMLFile(io.BytesIO(workbook(rows))).encrypt("password", file := io.BytesIO())
    return file.getvalue()


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def preview_of(picture):
    return Image.open(io.BytesIO(base64.b64decode(picture.preview)), formats=["JPEG"])


def table_picture():
    """Thirty rows of black text on nothing."""
    image = Image.new("RGBA", (1600, 960))
    draw = ImageDraw.Draw(image)
    for row, iccid in enumerate(ICCIDS[:30]):
        for column in range(5):
            draw.text((30 + 310 * column, 30 + 30 * row), iccid, fill="black", font_size=18)
    return image


@pytest.fixture
def export(db, deploy):
    """Exports the ICCIDs in a format. Gives the file and its trace code."""
    rows = [(iccid, f"客户 {number}") for number, iccid in enumerate(ICCIDS)]
    table = db.table("card", {"iccid": sa.Text, "owner": sa.Text}, rows)
    fields = [
        Text("iccid", "ICCID", table.c.iccid, identifying=True),
        Text("owner", "Owner", table.c.owner),
    ]
    scene = Scene(
        "cards", source=db.source(), rows=table, key=table.c.iccid, scope=UNSCOPED, fields=fields
    )
    site = deploy(scene)

    def exported(format):
        content = site.admin.file("cards", format)
        return content, site.sql("SELECT trace_code FROM tb_export_marks")[0][0]

    return exported


# The process and its caps


@with_memory_cap
def test_a_huge_cell_is_refused_and_this_process_does_not_grow():
    content = costly_uploads.huge_cell(150)
    read("a,b")
    before = psutil.Process().memory_info().rss
    said = refusal(content, memory_mib=200)
    assert said.startswith("upload_too_complex")
    assert "200 MiB of memory" in said
    assert psutil.Process().memory_info().rss - before < 20 << 20


def test_a_long_cell_is_cut_and_then_has_no_watermark():
    assert texts(read(costly_uploads.huge_cell(3))) == [[["1", "a" * limits.MAX_CELL_LENGTH]]]
    ((first, *_),) = read(f'1,"{"a" * 200_000}",x\n2,b,y').tables
    assert (len(first[1].text), first[1].quoted) == (limits.MAX_CELL_LENGTH, None)


def test_a_slow_file_is_stopped_and_its_reader_has_no_settings(monkeypatch):
    monkeypatch.setenv("EXPORTGATE_MASTER_SECRET", "secret")
    with ThreadPoolExecutor() as pool:
        said = pool.submit(refusal, costly_uploads.many_styles(450_000), seconds=1)
        environment = {}
        while "MALLOC_ARENA_MAX" not in environment and not said.done():
            for reader in readers():
                environment = reader.environ()
            time.sleep(0.01)
    assert "MALLOC_ARENA_MAX" in environment
    assert [name for name in environment if name.startswith(("EXPORTGATE", "AWS", "HOME"))] == []
    assert said.result().startswith("upload_too_complex")
    assert "limit of 1 s" in said.result()


@with_memory_cap
def test_a_reader_that_dies_gives_a_refusal():
    assert refusal(CSV, memory_mib=1).startswith("upload_unreadable: The reader stopped")


@pytest.mark.parametrize(
    ("make", "size", "code", "cause"),
    [
        (costly_uploads.many_styles, 1_000_000, "upload_too_complex", "too many styles"),
        (costly_uploads.zip_bomb, 1_100, "upload_unpacks_too_large", "1,024 MiB"),
        (costly_uploads.gzip_bomb, 1_100, "upload_unpacks_too_large", "1,024 MiB"),
        (costly_uploads.picture_bomb, 20_000, "upload_too_complex", "20,000 × 20,000 pixels"),
    ],
)
def test_a_bomb_is_refused_with_its_cause(make, size, code, cause):
    said = refusal(make(size))
    assert said.startswith(code)
    assert cause in said


def test_a_pdf_with_huge_or_many_pages_is_read_in_part():
    (picture,) = read(costly_uploads.blank_pdf(1, 1_000_000)).pictures
    assert preview_of(picture).size == (1400, 1400)
    long = read(costly_uploads.blank_pdf(2_000, 100))
    assert (len(long.pictures), "first 500 pages" in notes(long)) == (3, True)


def test_only_the_first_rows_of_a_large_text_are_read():
    lines = (f"{number},{'张' * 300},x\n" for number in range(limits.MAX_ROWS + 1))
    leak = read("".join(lines))
    assert leak.tables[0][0][1].text == "张" * 300
    assert (len(leak.tables), "only its first rows" in notes(leak)) == (1, True)


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"hello\n",
        b'{"table_rows":[2]}\n[["a",null,null]]\n',
        b'{"table_rows":[1]}\n[["' + b"a" * 2001 + b'",null,null]]\n',
        b'{"file_hashes":["../x"]}\n',
        b'{"notes":[{"code":"no.such","parameters":{}}]}\n',
        b'{"notes":[{"code":"trace.pages_not_read","parameters":{}}]}\n',
        b'{"refusal":{"code":"problem.permission_denied","parameters":{}}}\n',
        b'{"pictures":[{"measured":{"tracks":[]},"preview":"<b>"}]}\n',
        b'{"pictures":[{"measured":{"tracks":[{"gaps":[1],"lines":[]}]},"preview":"AA=="}]}\n',
    ],
    ids=range(10),
)
def test_a_malformed_answer_is_not_believed(answer):
    with pytest.raises(ValueError, match=r"cut off|validation error|unknown|lacks"):
        read_answer(io.BytesIO(answer))


# Workbooks, archives, PDF files and pictures


@on_sqlite
def test_a_workbook_saved_as_ods_xls_or_html_keeps_what_that_format_can(export, tmp_path):
    content, code = export("xlsx")
    (tmp_path / "leak.xlsx").write_bytes(content)
    leaks = {}
    for kind in ("ods", "xls", "html"):
        libreoffice(tmp_path, "--convert-to", kind, "--outdir", tmp_path, tmp_path / "leak.xlsx")
        leaks[kind] = read((tmp_path / f"leak.{kind}").read_bytes())
        assert leaks[kind].codes == {code}
    original = read(content)
    assert {row[0].shade is None for row in original.tables[0][1:]} == {False}
    assert leaks["ods"].tables == original.tables
    assert leaks["html"].tables[0][1:] == original.tables[0][1:]
    assert texts(leaks["xls"]) == texts(original)
    assert "Font colours are not read" in notes(leaks["xls"])


def test_packed_files_are_hashed_and_read_and_a_bad_one_gives_a_note():
    rows = CSV.encode()
    packed_rows = gzip.compress(rows)
    book = workbook([["a", CODE]])
    locked = encrypted_workbook()
    files = {"a/": b"", "a/rows.gz": packed_rows, "b": book, "c": book[:-50], "d": locked}
    leak = read(zipped(files | {"__MACOSX/._b": b"\0"}))
    assert leak.file_hashes == list(map(sha256, [packed_rows, rows, book, book[:-50], locked]))
    assert (texts(leak), leak.codes) == ([ROWS, [["a", CODE]]], {CODE})
    assert "'c', was not read. The file is damaged" in notes(leak)
    assert "'d', was not read. The file is encrypted" in notes(leak)


def test_a_tar_file_is_read():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("rows.csv")
        member.size = len(CSV.encode())
        archive.addfile(member, io.BytesIO(CSV.encode()))
    leak = read(file.getvalue())
    assert (texts(leak), leak.file_hashes[-1]) == ([ROWS], sha256(CSV.encode()))


def test_nesting_and_the_number_of_packed_files_are_limited():
    content = CSV.encode()
    for _ in range(3):
        content = gzip.compress(content)
    assert texts(read(content)) == [ROWS]
    too_deep = read(gzip.compress(content))
    assert (too_deep.tables, "inside 3 other archives" in notes(too_deep)) == ([], True)
    many = read(zipped({f"{number}.txt": f"id {number}" for number in range(300)}))
    assert (len(many.file_hashes), "later files were not read" in notes(many)) == (200, True)


def test_an_encrypted_file_is_refused_with_advice():
    import pypdf

    with pyzipper.AESZipFile(archive := io.BytesIO(), "w", encryption=pyzipper.WZ_AES) as writer:
        writer.setpassword(b"password")
        writer.writestr("rows.csv", CSV)
    document = pypdf.PdfWriter(clone_from=io.BytesIO(costly_uploads.blank_pdf(1, 100)))
    document.encrypt("password", algorithm="AES-256")
    document.write(pdf := io.BytesIO())
    for content in (archive.getvalue(), pdf.getvalue(), encrypted_workbook()):
        said = refusal(content)
        assert said.startswith("upload_encrypted")
        assert "Open it with its password" in said


@pytest.mark.parametrize(
    ("content", "start"),
    [
        (b"%PDF-1.7", "upload_unreadable: The file is damaged (PDF"),
        (b"\x89PNG\r\n", "upload_unreadable: The file is damaged (PNG"),
        (b"\xd0\xcf\x11\xe0 and so on", "upload_unreadable: The file is damaged (XLS"),
        (b"PK\3\4", "upload_unreadable: The file is damaged (ZIP"),
        (b"GIF89a", "upload_kind_unsupported"),
        (b"Rar!\x1a\x07", "upload_kind_unsupported"),
        (bytes(range(256)), "undecodable"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_refused(content, start):
    assert refusal(content).startswith(start)


@on_sqlite
def test_a_pdf_gives_its_values_its_code_and_its_pages(export):
    content, code = export("pdf")
    leak = read(content)
    rows = [set(row) for row in texts(leak)[0]]
    for number, iccid in enumerate(ICCIDS):
        assert any({iccid, "客户", str(number)} <= row for row in rows)
    assert leak.codes == {code}
    assert max(len(track.gaps) for track in leak.pictures[0].measured.tracks) >= 20


def test_a_picture_is_measured_upright_and_on_white():
    transparent = table_picture()
    upright = Image.alpha_composite(Image.new("RGBA", transparent.size, "white"), transparent)
    exif = Image.Exif()
    exif[0x0112] = 6  # To show it, turn it clockwise.
    sideways = upright.convert("RGB").transpose(Image.Transpose.ROTATE_90)
    deep_grey = upright.convert("I").point(lambda value: value * 200 + 14_000).convert("I;16")
    for content in (
        saved(transparent, "PNG"),
        saved(sideways, "JPEG", exif=exif),
        saved(deep_grey, "PNG"),
    ):
        (picture,) = read(content).pictures
        preview = preview_of(picture)
        assert (preview.size, dict(preview.getexif())) == ((1400, 840), {})
        assert preview.convert("L").getpixel((2, 2)) > 245
        assert max(len(track.gaps) for track in picture.measured.tracks) >= 27


def test_without_the_extra_a_picture_is_refused_with_what_to_install(monkeypatch, tmp_path):
    installed = Path(sysconfig.get_path("platlib"))
    for package in installed.iterdir():
        if not package.name.startswith(("cv2", "numpy", "pypdfium2")):
            (tmp_path / package.name).symlink_to(package)
    book = workbook(ROWS)
    path = [str(tmp_path) if Path(folder) == installed else folder for folder in sys.path]
    monkeypatch.setattr(sys, "path", path)
    for content in (saved(Image.new("L", (9, 9)), "PNG"), b"%PDF-1.7"):
        assert "pip install '.[pictures]'" in refusal(content)
    assert texts(read(book)) == [ROWS]


# Text


@pytest.mark.parametrize(
    "prefix",
    [
        "",
        "{} ",
        "{:>6}\t",
        "{}:",
        "{}. ",
        "{}、",
        "> > ",
        "[10:32] Ann: ",
        "> [2024/1/2 10:32:11] 张三：",
        "1/2/24, 10:32 - Ann Lee: ",
        "Ann: ",
    ],
)
def test_rows_keep_their_cells_and_quotes_behind_a_prefix(prefix):
    leak = read("\n".join(prefix.format(number) + line for number, line in enumerate(LINES, 1)))
    assert texts(leak)[0] == ROWS
    assert [[cell.quoted for cell in row] for row in leak.tables[0]] == QUOTES
    # Only a bare name could also be the start of a value.
    assert len(leak.tables) == (2 if prefix == "Ann: " else 1)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "first", ["{}", "{}.5", "1{}:30", "2024-01-0{} 10:32:00", "138 0000 000{}"]
)
def test_a_clean_csv_is_read_once_and_unchanged(first, separator):
    remarks = ["call 138 0000 0001", '{"a": 1}', "one\nNote: two\n<p>three</p>", "x, y"]
    rows = [[first.format(number), remark, "z"] for number, remark in enumerate(remarks, 1)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    assert texts(read(text.getvalue())) == [rows]


def test_rows_that_start_with_markup_keep_their_cells():
    leak = read("\n".join(f"<b>new</b>,{line}" for line in LINES))
    assert texts(leak)[0] == [["<b>new</b>", *row] for row in ROWS]


RECORDS = [{"id": int(row[0]), "who": {"name": row[1]}, "n": row[2], "x": None} for row in ROWS]
FORMS = {
    "JSON": json.dumps({"data": RECORDS}, indent=2),
    "JSON, cut off": json.dumps(RECORDS)[:-14],
    "JSON Lines": "\n".join(map(json.dumps, RECORDS)),
    "JSON arrays": json.dumps(ROWS),
    "JSON in chat": f"[10:32] Ann: look {json.dumps(RECORDS, ensure_ascii=False)} ok?",
    "Python": repr(RECORDS),
    "SQL": "\n".join(f"INSERT INTO t (a, b, c) VALUES ({a}, '{b}', {c});" for a, b, c in ROWS),
    "MySQL": "-- dump\ninsert into `t` values "
    + ",".join(f"({a},'{b}',NULL,{c})" for a, b, c in ROWS),
    "HTML": "<table>" + "".join(f"<tr><td><b>{a}</b></td><td> {b}<td>{c}" for a, b, c in ROWS),
    "XML": "".join(f'<r id="{a}"><b><![CDATA[{b}]]></b><c>{c}</c></r>' for a, b, c in ROWS),
    "XML attributes": "".join(f'<row a="{a}" b="{b}" c="{c}"/>' for a, b, c in ROWS),
    "Markdown": "|---|:-:|--:|\n" + "\n".join(f"| `{a}` | **{b}** | {c} |" for a, b, c in ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_record_is_a_row(form):
    assert texts(read(FORMS[form]))[0] == ROWS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"id": 89860000000000000001, "sum": 1.50}', ["89860000000000000001", "1.50"]),
        ('{"half": "\\ud800", "text": "call 138 0000 0001"}', ["\ufffd", "13800000001"]),
        ('{"13800000001": {"name": "Ann"}}', ["13800000001", "Ann"]),
        ("INSERT INTO t VALUES ('it''s', 'C:\\', 'a), (b')", ["it's", "C:\\", "a), (b"]),
        ("INSERT INTO `t` VALUES ('O\\'Neil', 'a\\\\')", ["O'Neil", "a\\"]),
        ("<div>张三 &amp; 李四：13800000001</div>", ["张三 & 李四", "13800000001"]),
        ("卡号是89860000000000000001，订单A-17已发", ["89860000000000000001", "A-17"]),
        ("电话138 0000 0001或+86-139-0000-0002", ["13800000001", "13900000002"]),
        ("138 0000 0001 139 0000 0002", ["13800000001", "13900000002"]),
        ("电话１３８００００００01。座机010-12345678", ["13800000001", "01012345678"]),
        ("Call (415) 555-0132 or +44 20 7946 0958.", ["4155550132", "+44 20 7946 0958"]),
        ("邮箱是Ann.Lee@example.com。", ["Ann.Lee@example.com"]),
        ("It's \"Ann Lee\", isn't it? 他叫“李四”吗", ["Ann Lee", "李四"]),
        ("姓名：张三，ICCID:8986001", ["张三", "8986001"]),
        ("8986 0000 0000 0000 0001", ["89860000000000000001"]),
        ("1.13800000001\n2.13800000002", ["13800000001", "13800000002"]),
        ("1001 Ann Lee\n1002 Bob", ["1001", "1002", "Ann Lee"]),
        ("你好,电话13800000001\n好的,卡号8986000000001", ["13800000001", "8986000000001"]),
        (f"Ann: take 13800000001\n{CSV}\nBob: and 13800000002", ["13800000001", "13800000002"]),
    ],
    ids=range(19),
)
def test_values_are_found_as_they_are_written(text, expected):
    assert set(expected) - values(read(text)) == set()


def test_a_line_of_prose_is_a_row_without_its_prefix_or_its_plain_words():
    leak = read("[10:32] Ann: I think that 8986001 is hers\n[10:33] Bob: no, hers is really not 17")
    assert texts(leak) == [[["8986001"], ["17", "no"]]]


@pytest.mark.parametrize("separator", [" ", ",", "、"])
def test_no_id_of_one_long_line_is_lost(separator):
    ids = [f"8986{number:016}" for number in range(1000)]
    assert values(read(separator.join(ids))) == set(ids)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_text_as_excel_saves_it_needs_no_setting(encoding):
    leak = read(CSV.encode(encoding))
    assert (texts(leak), "GBK" in notes(leak)) == ([ROWS], encoding == "gbk")
    assert values(read("张三".encode(encoding))) == {"张三"}


def test_a_named_encoding_wins():
    assert values(read("Müller,1".encode("cp1252"), "Windows-1252")) == {"Müller", "1"}
    assert texts(read(CSV.encode("utf-16-le"), "UTF-16LE")) == [ROWS]
    assert refusal(CSV.encode("gbk"), "UTF-8").startswith("undecodable: The text is not 'utf-8'")
    assert refusal(CSV, "zip").startswith("unknown_encoding")
