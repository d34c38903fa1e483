"""The exception base, and problems: errors that are told to the person who asked."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal, Self

Language = Literal["en", "zh"]


@dataclass(frozen=True)
class Words:
    """One text in both languages."""

    en: str
    zh: str

    def say(self, language: Language) -> str:
        return self.zh if language == "zh" else self.en

    def format(self, **facts: object) -> "Words":
        """Fill in `{name}` places. A fact may itself be `Words`."""

        def filled(language: Language) -> str:
            said = {
                name: fact.say(language) if isinstance(fact, Words) else fact
                for name, fact in facts.items()
            }
            return self.say(language).format(**said)

        return Words(filled("en"), filled("zh"))


class ExportGateError(Exception):
    """The base of every error that exportgate raises on purpose."""

    code: str


class SetupError(ExportGateError):
    """A wrong declaration or setting. It stops start-up, and its message says how to mend it."""

    code = "wrong_setup"


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """Around the imports of a feature that is not installed by default."""
    try:
        yield
    except ModuleNotFoundError:
        raise SetupError(
            f"{feature} needs the extra `{extra}`: pip install '.[{extra}]'."
        ) from None


@dataclass(frozen=True)
class Problem:
    """A kind of refusal or failure. Call it with the facts of one case to get the error to raise."""

    code: str
    status: int
    en: str
    zh: str

    @property
    def retryable(self) -> bool:
        """A worker that meets a passing fault tries its step again."""
        return self.status == HTTPStatus.SERVICE_UNAVAILABLE

    def __call__(self, **facts: object) -> "ProblemError":
        return ProblemError(self, Words(self.en, self.zh).format(**facts))


class ProblemError(ExportGateError):
    """Refuses a request or fails a task. Its detail is shown and stored, so it holds no secret or cell value."""

    def __init__(self, problem: Problem, detail: Words) -> None:
        super().__init__(detail.en)
        self.problem = problem
        self.code = problem.code
        self.detail = detail
        self.members: dict[str, object] = {}

    def adding(self, **members: object) -> Self:
        """Add members to the problem JSON, for programs to act on."""
        self.members.update(members)
        return self


_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80
_brief.maxlevel = 2


def shown(value: object) -> str:
    """Someone's input as it may stand in a message: quoted, short, with anything unprintable escaped."""
    return _brief.repr(value)
