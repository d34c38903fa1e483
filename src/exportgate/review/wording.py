"""An audit event in words, for the console, the command and the workbook.

A new event needs a title in the catalogues, `console.event.<type>`, and a label for each of its
members, `member.<name>`. Give it an entry in `review/summaries.py` if its title says too little.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from exportgate.audit.checked import Members
from exportgate.i18n import Language, Message, catalogue, in_language
from exportgate.scenes.registry import Registry

# The title, the actor and the time show the first ones. The others are of no use to a reader.
_NOT_DETAILS = {"type", "at", "account_id", "account_name", "v", "seq", "prev"}
_NOT_DETAILS |= {"message", "detail_zh", "fields", "evidence", "signal", "signal_id", "key_id"}


@dataclass(frozen=True)
class Detail:
    label: str
    value: str


@dataclass(frozen=True, kw_only=True)
class Wording:
    scenes: Registry
    language: Language
    zone: ZoneInfo

    def say(self, code: str, /, **parameters: Any) -> str:
        return Message(code, **parameters).render(self.language)

    def name(self, group: str, value: object) -> str:
        """A value that the catalogue does not know is shown as it is. An old event may hold one."""
        code = f"{group}.{value}"
        return self.say(code) if code in catalogue(self.language) else str(value)

    def title(self, event: Members) -> str:
        if event.get("code") == "step_up_required":
            return self.say("event.step_up_required")
        if "signal" in event:
            return f"{self.name('console.event', event['type'])}: " + self.signal(event)
        return self.name("console.event", event["type"])

    def signal(self, event: Members) -> str:
        return self.name("signal_kind", event["signal"])

    def actor(self, event: Members) -> str:
        if event["account_id"]:
            return f"{event['account_name']} ({event['account_id']})"
        if event["account_name"]:
            return self.say("event.by_operator", name=event["account_name"])
        return self.say("event.not_logged_in" if event["ip"] else "event.by_service")

    def text(self, stored: Members) -> str | None:
        """The message of an event or of a guard."""
        if "message" in stored:
            return Message.from_json(stored["message"]).render(self.language)
        # The first release stored translations in place of a message.
        for member in (self.language, f"detail_{self.language}", "detail"):
            if member in stored:
                return str(stored[member])
        return None

    def details(self, event: Members) -> list[Detail]:
        """The event's full record. Members without a value are left out."""
        details = []
        for name, value in event.items():
            is_empty = value in (None, "", [], {}) and name not in ("before", "after", "filters")
            if name in _NOT_DETAILS or is_empty or (name == "filters" and value is None):
                continue
            details.append(Detail(self.name("member", name), self._value(name, value, event)))
        return details

    def time(self, at: str) -> str:
        return f"{datetime.fromisoformat(at).astimezone(self.zone):%Y-%m-%d %H:%M:%S}"

    def scene(self, name: str | None) -> str:
        if name and name in self.scenes:
            return in_language(self.scenes[name].label, self.language)
        return name or ""

    def fields(self, scene: str, keys: list[str]) -> str:
        known = self.scenes[scene].catalogue if scene in self.scenes else {}
        labels = [known[key].label_of(key, self.language) if key in known else key for key in keys]
        return self.listed(labels)

    def filters(self, scene: str | None, filters: Any) -> str:
        if not isinstance(filters, dict):  # An excerpt of something that was refused.
            return str(filters)
        declared = self.scenes[scene].filters if scene and scene in self.scenes else {}
        parts = []
        for name, value in filters.items():
            label, choices = name, {}
            if name in declared:
                label = in_language(declared[name].label or name, self.language)
                choices = {str(code): text for code, text in declared[name].options().items()}
            if isinstance(value, list):
                items = [choices.get(str(item), _plain(item)) for item in value]
                parts.append(f"{label}: [{', '.join(items)}]")
            elif value is not None:
                parts.append(f"{label}: {choices.get(str(value), _plain(value))}")
        return "; ".join(parts) or self.say("event.none")

    def cap(self, rows: int | None) -> str:
        return self.say("event.no_cap") if rows is None else self.say("console.rows", count=rows)

    def attempt(self, route: str) -> str:
        """What a refused request was for."""
        code = f"attempt.{route}"
        return self.say(code) if code in catalogue(self.language) else route

    def search(self, search: Members) -> str:
        parts = []
        for name, value in search.items():
            if value is not None:
                parts.append(f"{self.name('member', name)}: {self._value(name, value, search)}")
        return "; ".join(parts) or self.say("event.all_events")

    def listed(self, items: list[str]) -> str:
        return self.say("separator.list").join(items) or self.say("event.none")

    def _value(self, name: str, value: Any, event: Members) -> str:
        if name in _WORDED:
            return _WORDED[name](self, value, event)
        if isinstance(value, bool):
            return self.say("event.yes" if value else "event.no")
        if isinstance(value, list):
            return self.listed([_plain(item) for item in value])
        return _plain(value)


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _grant_or_cap(words: Wording, value: Any, event: Members) -> str:
    return words.fields(event["scene"], value) if isinstance(value, list) else words.cap(value)


def _guards(words: Wording, guards: list[Members], event: Members) -> str:
    texts = dict.fromkeys(words.text(guard) or guard["code"] for guard in guards)
    return "\n".join(texts)


def _approval(words: Wording, decision: Members, event: Members) -> str:
    parts = [decision["name"], words.time(decision["at"]), decision["comment"]]
    return " · ".join(filter(None, parts))


def _scope(words: Wording, scope: Any, event: Members) -> str:
    match scope:
        case "all":
            return words.say("scope.all")
        case {"in": dimension, "values": values}:
            return words.say("scope.in", dimension=dimension, values=list(map(_plain, values)))
        case {"and": [_, *_] as parts} | {"or": [_, *_] as parts}:
            joint = words.say("scope.and" if "and" in scope else "scope.or")
            return f" {joint} ".join(f"({_scope(words, part, event)})" for part in parts)
    return words.say("scope.none")


def _marks(words: Wording, marks: Members, event: Members) -> str:
    return words.listed([words.name("layer", layer) for layer in marks["layers"]])


def _causes(words: Wording, causes: list[Members], event: Members) -> str:
    return "\n".join(_plain(cause) for cause in causes)


def _time(words: Wording, at: str, event: Members) -> str:
    return words.time(at)


_WORDED: dict[str, Callable[[Wording, Any, Members], str]] = {
    "after": _grant_or_cap,
    "approval": _approval,
    "before": _grant_or_cap,
    "causes": _causes,
    "detail": lambda words, detail, event: words.text(event) or detail,
    "expires_at": _time,
    "field": lambda words, key, event: words.fields(event["scene"], [key]),
    "filters": lambda words, filters, event: words.filters(event.get("scene"), filters),
    "guards": _guards,
    "marks": _marks,
    "method": lambda words, method, event: words.name("console.method", method),
    "options": lambda words, options, event: words.filters(None, options),
    "period": _time,
    "plain_fields": lambda words, keys, event: words.fields(event["scene"], keys),
    "previous_expires_at": _time,
    "read_at": _time,
    "report": lambda words, report, event: words.name("report", report),
    "route": lambda words, route, event: words.attempt(route),
    "scene": lambda words, scene, event: words.scene(scene),
    "scope": _scope,
    "search": lambda words, search, event: words.search(search),
    "since": _time,
    "skipped_period": _time,
    "step_up": lambda words, step_up, event: words.name("console.method", step_up["method"]),
    "type": lambda words, kind, event: words.name("console.event", kind),
    "until": _time,
    "verdict": lambda words, verdict, event: words.name("console.verdict", verdict),
}
