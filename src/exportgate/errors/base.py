"""The exception base, and problems: errors that are reported to the person who asked."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from http import HTTPStatus
from typing import Any, Self

from exportgate.i18n import Message


class ExportGateError(Exception):
    """The base of every error that exportgate raises on purpose."""

    code: str
    is_recorded = False
    """Whether the audit log has it as a refusal already."""


class SetupError(ExportGateError):
    """A wrong declaration or setting. It stops start-up, and its message says how to fix it."""

    code = "wrong_setup"


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the imports of an optional feature, so that a missing one says what to install."""
    try:
        yield
    except ModuleNotFoundError:
        raise SetupError(
            f"{feature} needs the extra `{extra}`: pip install '.[{extra}]'."
        ) from None


@dataclass(frozen=True)
class Problem:
    """A kind of refusal or failure. Call it with the facts of one case to get the error to raise.

    An application gives its own text in `en` and `zh`. The engine's texts are in the catalogues, as
    `problem.<code>`, or as `problem.<text>` where one code has several.
    """

    code: str
    status: int
    en: str = ""
    zh: str = ""
    _: KW_ONLY
    text: str = ""

    @property
    def retryable(self) -> bool:
        """Whether the failure is temporary, so that a worker tries its step again."""
        return self.status == HTTPStatus.SERVICE_UNAVAILABLE

    def __call__(self, **facts: Any) -> "ProblemError":
        if self.en:
            english = self.en.format(**facts)
            chinese = (self.zh or self.en).format(**facts)
            return ProblemError(self, Message.literal(english, chinese))
        return ProblemError(self, Message(f"problem.{self.text or self.code}", **facts))


class ProblemError(ExportGateError):
    """Refuses a request or fails a task.

    Its detail is shown and stored, so it must hold no secret or cell value.
    """

    def __init__(self, problem: Problem, detail: Message) -> None:
        super().__init__(problem.code)
        self.problem = problem
        self.code = problem.code
        self.detail = detail
        self.members: dict[str, object] = {}

    def __str__(self) -> str:
        return self.detail.render("en")

    def adding(self, **members: object) -> Self:
        """Add members to the problem JSON, for programs to act on."""
        self.members.update(members)
        return self


_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80
_brief.maxlevel = 2


def shown(value: object) -> str:
    """Make user input safe for a message: quoted, short, and with anything unprintable escaped."""
    return _brief.repr(value)
