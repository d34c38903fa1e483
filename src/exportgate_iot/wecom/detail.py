"""Parses WeCom's detail of one approval into the platform's terms."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from exportgate_iot.constants import Decision
from exportgate_iot.wecom.client import WeComError

# Values of WeCom's `node_type`.
_CARBON_COPY = 2
_HANDLING = 3


@dataclass(frozen=True)
class Step:
    acted_at: datetime
    node_name: str
    user_id: str
    decision: int
    comment: str
    attachment_count: int


@dataclass
class Detail:
    template: str
    status: int
    submitted_at: datetime
    current_node_name: str | None = None
    steps: list[Step] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    """What was typed into the form. One of them is the number of the refund or the recharge."""
    media: dict[str, str] = field(default_factory=dict)
    """Media ids by place in the approval. An id may change between calls. Its place does not."""

    @property
    def duplicate_places(self) -> list[str]:
        """Places in the older list of steps (`sp_record`) that the process list has too."""
        return [
            place
            for place in self.media
            if place.startswith("record/") and place.replace("record", "process", 1) in self.media
        ]


@dataclass(frozen=True)
class _Action:
    """What one person did, as WeCom sent it."""

    user_id: str
    timestamp: int
    """Unix time, or 0 if the person has not acted yet."""
    decision: Any
    comment: Any
    media_ids: list[str]


@dataclass(frozen=True)
class _Node:
    """One level of an approval, with its approvers' actions."""

    name: str
    is_waiting: bool
    actions: list[_Action]


def read_detail(info: Any) -> Detail:
    try:
        detail = Detail(
            template=info.get("template_id", ""),
            status=int(info["sp_status"]),
            submitted_at=_time(info["apply_time"]),
        )
        _read_form(detail, _list(info.get("apply_data"), "contents"), place="form")
        _read_nodes(detail, info)
        _read_comments(detail, info)
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, OSError):
        raise WeComError(
            "WeCom's detail of the approval is not in the form that it documents"
        ) from None
    return detail


def _read_nodes(detail: Detail, info: Any) -> None:
    # Newer approvals list their steps twice. The process list has more detail, so the steps come
    # from it. Files may be in either list.
    process_nodes = list(_process_nodes(info))
    record_nodes = list(_record_nodes(info))
    for node in process_nodes or record_nodes:
        if node.is_waiting and detail.current_node_name is None:
            detail.current_node_name = node.name
        detail.steps += [_step(node.name, action) for action in node.actions if action.timestamp]
    _add_node_media(detail, "process", process_nodes)
    _add_node_media(detail, "record", record_nodes)


def _add_node_media(detail: Detail, listing: str, nodes: list[_Node]) -> None:
    for node in nodes:
        for action in node.actions:
            _add_media(detail, f"{listing}/{action.user_id}/{action.timestamp}", action.media_ids)


def _read_comments(detail: Detail, info: Any) -> None:
    for comment in _list(info, "comments"):
        action = _Action(
            user_id=comment["commentUserInfo"]["userid"],
            timestamp=int(comment["commenttime"]),
            decision=Decision.COMMENTED,
            comment=comment.get("commentcontent"),
            media_ids=_list(comment, "media_id"),
        )
        detail.steps.append(_step(node_name="", action=action))
        comment_id = comment.get("commentid", f"{action.user_id}/{action.timestamp}")
        _add_media(detail, f"comment/{comment_id}", action.media_ids)


def _process_nodes(info: Any) -> Iterator[_Node]:
    all_nodes = _list(info.get("process_list"), "node_list")
    nodes = [node for node in all_nodes if node.get("node_type") != _CARBON_COPY]
    for number, node in enumerate(nodes, 1):
        actions = [
            _Action(
                user_id=entry["userid"],
                timestamp=int(entry.get("sptime") or 0),
                decision=entry.get("sp_yj"),
                comment=entry.get("speech"),
                media_ids=_list(entry, "media_ids"),
            )
            for entry in _list(node, "sub_node_list")
        ]
        yield _node(number, node, actions)


def _record_nodes(info: Any) -> Iterator[_Node]:
    for number, node in enumerate(_list(info, "sp_record"), 1):
        actions = [
            _Action(
                user_id=entry["approver"]["userid"],
                timestamp=int(entry.get("sptime") or 0),
                decision=entry.get("sp_status"),
                comment=entry.get("speech"),
                media_ids=_list(entry, "media_id"),
            )
            for entry in _list(node, "details")
        ]
        yield _node(number, node, actions)


def _node(number: int, node: Any, actions: list[_Action]) -> _Node:
    # WeCom gives nodes no names, so we name them by level and kind.
    kind = "办理" if node.get("node_type") == _HANDLING else "审批"
    is_waiting = node.get("sp_status") == Decision.WAITING
    return _Node(name=f"第{number}级{kind}", is_waiting=is_waiting, actions=actions)


def _step(node_name: str, action: _Action) -> Step:
    return Step(
        acted_at=_time(action.timestamp),
        node_name=node_name,
        user_id=_text(action.user_id),
        decision=int(action.decision),
        comment=_text(action.comment),
        attachment_count=len(action.media_ids),
    )


def _read_form(detail: Detail, controls: list[Any], place: str) -> None:
    """Collect the texts and files of the form's controls, also from the rows of its tables."""
    for index, control in enumerate(controls):
        value = control.get("value") or {}
        control_place = f"{place}/{index}"
        if control.get("control") in ("Text", "Textarea"):
            detail.texts.append(_text(value.get("text")).strip())
        media_ids = [file.get("file_id") or "" for file in _list(value, "files")]
        _add_media(detail, control_place, media_ids)
        for row, child in enumerate(_list(value, "children")):
            _read_form(detail, _list(child, "list"), place=f"{control_place}/{row}")


def _add_media(detail: Detail, place: str, media_ids: list[str]) -> None:
    for index, media_id in enumerate(media_ids):
        # The place includes the list's length. If that changes, all its files are fetched again.
        file_place = f"{place}/{index}of{len(media_ids)}"
        # One person can approve two nodes in the same second.
        while file_place in detail.media:
            file_place += "+"
        if not media_id or media_id not in detail.media.values():
            detail.media[file_place] = media_id


def _list(holder: Any, name: str) -> list[Any]:
    return list((holder or {}).get(name) or ())


def _text(value: Any) -> str:
    # PostgreSQL cannot store NUL in text.
    return str(value or "").replace("\0", "")


def _time(seconds: Any) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
