"""The manual names everything that a user can meet."""

import ast
import re
from dataclasses import fields
from pathlib import Path

import pytest
import typer

import exportgate
from exportgate import cli, django, hosts, testing, web
from exportgate.audit import events
from exportgate.cli import build_command
from exportgate.errors import failures, problems
from exportgate.formats import FORMATS
from exportgate.monitoring.counters import COUNTERS
from exportgate_iot.settings import PlatformSettings

ROOT = Path(__file__).parents[1]
PAGES = [
    *ROOT.glob("README*.md"),
    *(ROOT / "docs").glob("*.md"),
    *(ROOT / "examples").glob("*/README.md"),
]
MANUAL = "\n".join(page.read_text() for page in PAGES)
CODE = "\n".join(re.findall(r"```.*?```|`[^`\n]+`", MANUAL, re.DOTALL))
PUBLIC_MODULES = {
    module.__name__: module for module in (exportgate, cli, django, hosts, testing, web)
}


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
    "codes": [
        f"`{it.code}`" for it in members(problems, failures) if isinstance(it, exportgate.Problem)
    ],
    "events": [
        f"`{it.type}`" for it in members(events) if isinstance(getattr(it, "type", None), str)
    ],
    "formats": [f"`{name}`" for name in FORMATS],
    "policy": [f"`{member.name}" for member in fields(exportgate.Policy)],
    "request": [f"{member.name}`" for member in fields(exportgate.ExportRequest)],
    "permissions": [f"`{permission}`" for permission in exportgate.Permission],
}


@pytest.mark.parametrize("kind", NAMES)
def test_everything_is_documented(kind):
    assert NAMES[kind]
    assert [name for name in NAMES[kind] if name not in MANUAL] == []


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_every_public_name_is_shown_as_code(module):
    """As a whole word, so that `Links` does not count for `Link`, nor prose for `Filter`."""
    assert set(PUBLIC_MODULES[module].__all__) - set(re.findall(r"\w+", CODE)) == set()


def test_the_manual_and_the_examples_import_only_public_names():
    programs = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    programs += [path.read_text() for path in (ROOT / "examples").rglob("*.py")]
    lines = re.findall(r"^from exportgate[. ](?:[^(\n]*$|.*\([^)]*\))", "\n".join(programs), re.M)
    imports = [ast.parse(line).body[0] for line in lines]
    imported = {(one.module, alias.name) for one in imports for alias in one.names}
    public = {(path, name) for path, module in PUBLIC_MODULES.items() for name in module.__all__}
    assert imported
    assert imported - public == set()


def anchors_of(page):
    """As GitHub makes them of the headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def test_links_between_pages_lead_somewhere():
    links = [
        (page, link)
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for link in re.findall(r"\]\((?!https:)([^)]+)", page.read_text())
    ]
    assert links
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []
