"""docs/errors.md has one row for each error code, with its status and its remedy."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from exportgate import Problem
from exportgate.errors import failures, problems
from exportgate.web.refusals import ProblemBody
from exportgate_iot import problems as iot_problems

PAGE = (Path(__file__).parents[1] / "docs" / "errors.md").read_text()
ENGINE_PART, IOT_PART = PAGE.split("\n## The IoT platform\n")
ACTORS = {"user", "program", "administrator"}

# The module that declares a problem says where a user meets it, except for these.
REFUSALS_THAT_ALSO_FAIL_A_TASK = [problems.OVER_CAP, problems.QUERY_TIMEOUT, problems.TOO_MANY_ROWS]
FAILURES_THAT_ALSO_REFUSE = [failures.SNAPSHOT_DAMAGED]


@dataclass(frozen=True)
class Row:
    code: str
    status: str
    meaning: str
    who: str
    remedy: str


def rows_in(part):
    lines = [line for line in part.splitlines() if line.startswith("| `")]
    return [Row(*(cell.strip(" `") for cell in line.split("|")[1:-1])) for line in lines]


def declared_in(module):
    return [member for member in vars(module).values() if isinstance(member, Problem)]


def statuses_by_code(*, refusals, task_failures):
    statuses = {problem.code: set() for problem in refusals + task_failures}
    for problem in refusals:
        statuses[problem.code].add(str(problem.status))
    for problem in task_failures:
        statuses[problem.code].add("task")
    return statuses


ENGINE_STATUSES = statuses_by_code(
    refusals=declared_in(problems) + FAILURES_THAT_ALSO_REFUSE,
    task_failures=declared_in(failures) + REFUSALS_THAT_ALSO_FAIL_A_TASK,
)
IOT_STATUSES = statuses_by_code(refusals=declared_in(iot_problems), task_failures=[])

each_part = pytest.mark.parametrize(
    ("part", "statuses"),
    [(ENGINE_PART, ENGINE_STATUSES), (IOT_PART, IOT_STATUSES)],
    ids=["engine", "iot"],
)


@each_part
def test_every_code_has_exactly_one_row_and_no_row_has_an_unknown_code(part, statuses):
    assert statuses
    assert sorted(row.code for row in rows_in(part)) == sorted(statuses)


@each_part
def test_every_row_has_the_status_of_its_code(part, statuses):
    assert {row.code: set(row.status.split(", ")) for row in rows_in(part)} == statuses


def test_every_row_says_what_it_means_who_acts_and_what_to_do():
    for row in rows_in(PAGE):
        assert row.meaning, row.code
        assert set(row.who.lower().split(", ")) <= ACTORS, row.code
        assert row.remedy, row.code


def test_the_example_has_the_members_and_the_text_of_a_real_refusal():
    example = json.loads(re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1])
    refusal = problems.FILE_EXPIRED()
    assert list(example) == list(ProblemBody.model_fields)
    assert example["code"] == refusal.code
    assert example["status"] == refusal.problem.status
    assert example["detail"] == str(refusal)
