"""The manual names everything that a user can meet."""

import re
from pathlib import Path

import pytest
import typer

import exportgate
from exportgate import hosts, testing
from exportgate.audit import events
from exportgate.cli import build_command
from exportgate.errors import failures, problems
from exportgate.monitoring.counters import COUNTERS
from exportgate_iot.settings import PlatformSettings

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *(ROOT / "docs").glob("*.md"),
    *(ROOT / "examples").glob("*/README.md"),
]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def members(*modules):
    return [member for module in modules for member in vars(module).values()]


def commands(group, path):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        elif not command.hidden:
            yield f"{path} {name}"


NAMES = {
    "settings": [f"`EXPORTGATE_{name.upper()}`" for name in exportgate.Settings.model_fields],
    "platform settings": [f"`JUNHONG_{name.upper()}`" for name in PlatformSettings.model_fields],
    "commands": list(commands(typer.main.get_command(build_command()), "exportgate")),
    "metrics": [f"`{name}_total" for name in COUNTERS],
    "public names": [name for module in (exportgate, hosts, testing) for name in module.__all__],
    "codes": [
        f"`{it.code}`" for it in members(problems, failures) if isinstance(it, exportgate.Problem)
    ],
    "events": [
        f"`{it.type}`" for it in members(events) if isinstance(getattr(it, "type", None), str)
    ],
    "permissions": [f"`{permission}`" for permission in exportgate.Permission],
}


@pytest.mark.parametrize("kind", NAMES)
def test_everything_is_documented(kind):
    assert NAMES[kind]
    assert [name for name in NAMES[kind] if name not in MANUAL] == []


def test_links_between_pages_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
