"""Pictures of exported files: real screenshots, rendered pages, and simulated photos of both."""

import io
import json
import os
import random
import subprocess
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import sqlalchemy as sa
from PIL import Image, ImageDraw, ImageFont, ImageGrab

from exportgate import UNSCOPED, DateTime, Money, Scene, Text

OFFICE_PYTHON = "/usr/bin/python3"
PROGRAMS = ["soffice", "Xvfb", "xdotool", "pdftoppm"]

ROWS = 320
FIRST_WRAPPED_ROW = 240
"""From this row on, every twelfth has a remark of two or three lines."""

_WORDS = {
    "latin": {
        "names": ["Ann", "Jiggs", "Olga", "Pryce", "Weber", "Lee", "Quincy", "Moreau", "Gupta"],
        "cities": ["Oslo", "Prague", "Lima", "Calgary", "New York", "Sydney", "Rome", "Jaipur"],
        "remarks": ["paid", "pay by app", "no answer", "Gift", "call again", None, None],
        "space": " ",
    },
    "chinese": {
        "names": ["王", "李明", "张", "一", "小红", "陈", "国强", "刘", "丽"],
        "cities": [
            "深圳市",
            "北京市",
            "乌鲁木齐市",
            "三亚市",
            "上海市浦东新区",
            "广州市",
            "西安市",
        ],
        "remarks": ["已付款", "二次回访", "无人接听", "赠品", "下月续费", None, None],
        "space": "",
    },
}
SCRIPTS = list(_WORDS)

_OFFICE_SETTINGS = """<?xml version="1.0" encoding="UTF-8"?>
<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Common/Misc">
<prop oor:name="ShowTipOfTheDay"><value>false</value></prop></item>
<item oor:path="/org.openoffice.Setup/Product">
<prop oor:name="ooSetupLastVersion"><value>99.9</value></prop></item>
</oor:items>"""


def customers(db, script, seed=0):
    """A scene of made-up customers. It has the name of its script."""
    chance = random.Random(seed)
    words = _WORDS[script]
    rows = []
    for number in range(ROWS):
        remark = chance.choice(words["remarks"])
        if number >= FIRST_WRAPPED_ROW and number % 12 == 0:
            remark = "\n".join(chance.sample(words["cities"], chance.choice([2, 3])))
        name = words["space"].join(chance.sample(words["names"], 2))
        city = chance.choice(words["cities"])
        since = datetime(2024, 1, 1) + timedelta(seconds=chance.randrange(10**8))
        cents = chance.randrange(10 ** chance.randint(2, 7))
        rows.append((number, f"C{chance.randrange(10**7):07}", name, city, since, cents, remark))
    columns = dict.fromkeys(["code", "name", "city"], sa.Text)
    columns |= {"since": sa.DateTime, "cents": sa.Integer, "remark": sa.Text}
    table = db.table(script, {"id": sa.Integer, **columns}, rows)
    fields = [
        Text("code", "Code", table.c.code, identifying=True),
        Text("name", "Name", table.c.name),
        Text("city", "City", table.c.city),
        DateTime("since", "Since", table.c.since),
        Money("balance", "Balance", table.c.cents, cents=True),
        Text("remark", "Remark", table.c.remark),
    ]
    return Scene(
        script, source=db.source(), rows=table, key=table.c.id, scope=UNSCOPED, fields=fields
    )


class Office:
    """One LibreOffice on a screen of its own. office_showing.py drives it."""

    def __init__(self, folder, display, driver):
        self.folder = folder
        self.display = display
        self.driver = driver
        self.opened = 0

    def open(self, workbook):
        self.opened += 1
        path = self.folder / f"{self.opened}.xlsx"
        path.write_bytes(workbook)
        self._call("open", url=path.as_uri())

    def screenshot(self, first_row=0, *, rows=30, zoom=100, width=1280, hidden=()):
        """The whole window, with its menus, toolbars and status bar."""
        height = self._call(
            "show", first_row=first_row, rows=rows, zoom=zoom, width=width, hidden=hidden
        )
        previous = None
        while True:  # Wait until the window is painted.
            time.sleep(0.25)
            shot = ImageGrab.grab((0, 0, width, height), xdisplay=self.display)
            if shot == previous:
                return shot
            previous = shot

    def printed(self):
        """The workbook as a PDF."""
        path = self.folder / "printed.pdf"
        self._call("print", url=path.as_uri())
        return path.read_bytes()

    def row_points(self, count, *, fitted):
        return self._call("row_points", count=count, fitted=fitted)

    def _call(self, method, **arguments):
        self.driver.stdin.write(json.dumps([method, arguments]) + "\n")
        self.driver.stdin.flush()
        return json.loads(self.driver.stdout.readline())


@contextmanager
def running_office(folder):
    settings = folder / "profile" / "user" / "registrymodifications.xcu"
    settings.parent.mkdir(parents=True)
    settings.write_text(_OFFICE_SETTINGS)
    pipe = f"exportgate-pictures{os.getpid()}"
    with ExitStack() as stack:

        def start(*command, **options):
            process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
            return stack.enter_context(process)

        quiet = {"stderr": subprocess.DEVNULL}
        screen = start("Xvfb", "-displayfd", "1", "-screen", "0", "1920x1600x24", **quiet)
        stack.callback(screen.terminate)
        display = f":{screen.stdout.readline().strip()}"
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        arguments = ["--nologo", "--nodefault", "--norestore", f"--accept=pipe,name={pipe};urp;"]
        on_screen = os.environ | {"DISPLAY": display}
        start("soffice", profile, *arguments, env=on_screen, **quiet)
        script = Path(__file__).with_name("office_showing.py")
        driver = start(OFFICE_PYTHON, script, pipe, stdin=subprocess.PIPE, env=on_screen)
        yield Office(folder, display, driver)


def page_of(pdf, number):
    """A page at 150 dpi, with its header and footer cut off. The first is number 1."""
    command = ["pdftoppm", "-r", "150", "-gray", "-f", str(number), "-singlefile", "-"]
    rendered = subprocess.run(command, input=pdf, capture_output=True, check=True).stdout
    page = Image.open(io.BytesIO(rendered))
    return page.crop((0, 95, page.width, page.height - 95))


def as_jpeg(picture, *, scale=1.0, quality=75):
    size = (round(picture.width * scale), round(picture.height * scale))
    file = io.BytesIO()
    picture.resize(size, Image.Resampling.BICUBIC).save(file, "JPEG", quality=quality)
    return Image.open(file)


def scanned(page, chance):
    """Turned by up to 3°, with a little noise."""
    turned = page.rotate(chance.uniform(-3, 3), Image.Resampling.BICUBIC, True, fillcolor=255)
    return _with_noise(np.asarray(turned), 5, chance)


def photographed(picture, chance):
    """A simulated photo: on a desk, turned and in perspective, blurred, unevenly lit, and noisy.

    Each corner moves by up to 6% of the picture's size, and the whole turns by up to 5°.
    """
    size = np.array(picture.size)
    canvas = np.rint(size * chance.uniform(1.2, 1.7)).astype(int)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    moves = np.array([[chance.uniform(-0.06, 0.06) for _ in "xy"] for _ in corners])
    turn = cv2.getRotationMatrix2D((0, 0), chance.uniform(-5, 5), 1)[:, :2]
    placed = ((corners - 0.5 + moves) * canvas * 0.8) @ turn + canvas / 2
    warp = cv2.getPerspectiveTransform(np.float32(corners * size), np.float32(placed))
    grey = np.asarray(picture.convert("L"), np.float32)
    photo = cv2.warpPerspective(grey, warp, canvas.tolist(), borderValue=chance.uniform(30, 160))
    photo = cv2.GaussianBlur(photo, (0, 0), chance.uniform(0.7, 1.6))
    lamps = np.float32([[chance.uniform(0.5, 1) for _ in range(3)] for _ in range(3)])
    light = cv2.resize(lamps, canvas.tolist(), interpolation=cv2.INTER_CUBIC)
    return as_jpeg(_with_noise(photo * light * 0.85 + 20, chance.uniform(2, 6), chance), quality=80)


def unrelated(chance):
    """Noise, clouds, stripes, or a list whose lines are spaced at random just like marked rows."""
    size = (chance.randint(500, 1400), chance.randint(500, 1400))
    kind = chance.choice(["noise", "clouds", "stripes", "list"])
    if kind in ("noise", "clouds"):
        noise = _with_noise(np.full(size[::-1], 128), 60, chance)
        if kind == "noise":
            return noise
        return noise.crop((0, 0, 40, 40)).resize(size, Image.Resampling.BICUBIC)
    picture = Image.new("L", size, 255)
    draw = ImageDraw.Draw(picture)
    font = ImageFont.load_default(14)
    top = 0
    while top < picture.height:
        top += chance.randint(21, 25)
        if kind == "stripes":
            draw.line((0, top, picture.width, top), fill=0, width=3)
        else:
            words = chance.choices(_WORDS["latin"]["names"], k=chance.randint(4, 12))
            draw.text((30, top), " ".join(words), font=font)
    return picture


def _with_noise(levels, sigma, chance):
    noise = np.random.default_rng(chance.getrandbits(64)).normal(0, sigma, levels.shape)
    return Image.fromarray(np.clip(levels + noise, 0, 255).astype(np.uint8))
