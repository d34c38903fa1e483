"""Every text that the code asks for is in every catalogue, with the same parameters."""

import re
import string
from pathlib import Path
from typing import get_args

import pytest

import exportgate
from exportgate.audit import events
from exportgate.errors import failures, problems
from exportgate.i18n import LANGUAGES, catalogue
from exportgate.intake.step_up import Method
from exportgate.schedules.schedule import ScheduleStatus
from exportgate.tasks.status import Status
from exportgate.tracing.verdicts import Verdict

PACKAGE = Path(exportgate.__file__).parent
SOURCE = "\n".join(path.read_text() for path in PACKAGE.rglob("*.py"))
SCRIPTS = "\n".join(path.read_text() for path in PACKAGE.rglob("*.js"))

EVENT_TYPES = [
    declared.type
    for declared in vars(events).values()
    if isinstance(declared, type) and hasattr(declared, "type")
]
# A script shows these values of the API with `nameOf(group, value)`.
VALUES_BY_GROUP = {
    "console.event": EVENT_TYPES,
    "console.method": get_args(Method),
    "console.schedule_status": list(ScheduleStatus),
    "console.status": list(Status),
    "console.verdict": get_args(Verdict),
}


def parameters(forms):
    return {name for form in forms for _, name, _, _ in string.Formatter().parse(form) if name}


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_has_every_text_with_the_same_parameters(language):
    english, other = catalogue("en"), catalogue(language)
    assert set(other) == set(english)
    codes = set(english) - {"literal"}  # It shows the one parameter that is in its language.
    assert [code for code in codes if parameters(other[code]) != parameters(english[code])] == []


def test_every_code_in_the_source_has_a_text():
    codes = set(re.findall(r'Message\(\s*"(\w+\.[\w.]+)"', SOURCE))
    for module in (problems, failures):
        declared = [it for it in vars(module).values() if isinstance(it, exportgate.Problem)]
        codes |= {f"problem.{problem.text or problem.code}" for problem in declared}
    assert len(codes) > 100
    assert codes - set(catalogue("en")) == set()


def codes_in_scripts():
    """A script must spell out each code or group, so that this search finds it."""
    codes = set()
    for name in re.findall(r'"(console\.[\w.]+)"', SCRIPTS):
        if name in VALUES_BY_GROUP:
            codes |= {f"{name}.{value}" for value in VALUES_BY_GROUP[name]}
        else:
            codes.add(name)
    return codes


def test_every_code_in_a_script_has_a_text():
    codes = codes_in_scripts()
    assert len(codes) > 100
    assert codes - set(catalogue("en")) == set()


def test_every_console_text_is_used_by_a_script():
    entries = {code for code in catalogue("en") if code.startswith("console.")}
    assert entries - codes_in_scripts() == set()


def test_a_script_passes_each_text_its_parameters():
    calls = re.findall(r'\btext\(\s*"(console\.[\w.]+)"(?:,\s*\{(.*?)\})?', SCRIPTS, re.DOTALL)
    assert len(calls) > 100
    for code, members in calls:
        passed = set(re.findall(r"(?:^|,)\s*(\w+)\s*(?=[:,]|$)", members))
        assert passed == parameters(catalogue("en")[code]), code


def test_no_script_has_a_translation_of_its_own():
    assert re.findall(r".*[\u4e00-\u9fff].*", SCRIPTS) == []
