"""Every text that the code asks for is in every catalogue, with the same parameters."""

import re
import string
from pathlib import Path

import pytest

import exportgate
from exportgate.errors import failures, problems
from exportgate.i18n import LANGUAGES, catalogue

SOURCE = "\n".join(path.read_text() for path in Path(exportgate.__file__).parent.rglob("*.py"))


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
