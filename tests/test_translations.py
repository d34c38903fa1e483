"""Each Chinese page has the same code as its English page, so one test of that code covers both."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.parametrize("page", ["README", "docs/guide"])


def english_and_chinese(page):
    return [(ROOT / f"{page}{suffix}").read_text("utf-8") for suffix in (".md", ".zh-CN.md")]


def code_blocks(text):
    return re.findall(r"```.*?```", text, re.DOTALL)


def link_targets(text):
    """A link to a page and a link to its translation count as the same."""
    return {link.replace(".zh-CN", "") for link in re.findall(r"\]\(([^)]+)", text)}


def bold_figures(text):
    return re.findall(r"\*\*(\d[\d.,]*)", text)


def test_the_code_blocks_are_equal(page):
    english, chinese = english_and_chinese(page)
    assert code_blocks(english)
    assert code_blocks(chinese) == code_blocks(english)


def test_both_link_to_the_same_pages(page):
    english, chinese = english_and_chinese(page)
    assert link_targets(chinese) == link_targets(english)


def test_the_headline_figures_are_equal(page):
    english, chinese = english_and_chinese(page)
    assert bold_figures(chinese) == bold_figures(english)
