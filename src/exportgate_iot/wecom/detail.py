"""What WeCom's detail of one approval says, in the platform's terms."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from exportgate_iot.constants import Decision
from exportgate_iot.wecom.client import WeComError

_CARBON_COPY, _HANDLING = 2, 3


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
    """Media ids by their place in the approval. The id may differ in the next call; the place does not."""

    @property
    def echoes(self) -> list[str]:
        """Places in the older list of steps that the process list has too."""
        return [
            place
            for place in self.media
            if place.startswith("record/") and f"process{place[6:]}" in self.media
        ]


def read_detail(info: Any) -> Detail:
    try:
        detail = Detail(
            info.get("template_id", ""), int(info["sp_status"]), _time(info["apply_time"])
        )
        _read_form(detail, _list(info.get("apply_data"), "contents"), "form")
        # Newer approvals list their steps twice. The process list is the fuller, but files may be in either.
        nodes, records = list(_process_nodes(info)), list(_record_nodes(info))
        for name, waiting, actions in nodes or records:
            detail.current_node_name = detail.current_node_name or (name if waiting else None)
            detail.steps += [_step(name, *action) for action in actions if action[1]]
        for listing, found in (("process", nodes), ("record", records)):
            for user, at, _, _, media in (action for _, _, actions in found for action in actions):
                _note_media(detail, f"{listing}/{user}/{at}", media)
        for said in _list(info, "comments"):
            user, at, media = (
                said["commentUserInfo"]["userid"],
                int(said["commenttime"]),
                _list(said, "media_id"),
            )
            detail.steps.append(
                _step("", user, at, Decision.COMMENTED, said.get("commentcontent"), media)
            )
            _note_media(detail, f"comment/{said.get('commentid', f'{user}/{at}')}", media)
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        raise WeComError(
            "WeCom's detail of the approval is not in the form that it documents"
        ) from None
    return detail


# A user's id, the time at which they acted or 0, their decision, their comment, and their files' ids.
_Action = tuple[str, int, Any, Any, list[str]]
_Node = tuple[str, bool, list[_Action]]


def _process_nodes(info: Any) -> Iterator[_Node]:
    nodes = [
        node
        for node in _list(info.get("process_list"), "node_list")
        if node.get("node_type") != _CARBON_COPY
    ]
    for number, node in enumerate(nodes, 1):
        actions = [
            (
                one["userid"],
                int(one.get("sptime") or 0),
                one.get("sp_yj"),
                one.get("speech"),
                _list(one, "media_ids"),
            )
            for one in _list(node, "sub_node_list")
        ]
        yield _node_name(number, node), node.get("sp_status") == Decision.WAITING, actions


def _record_nodes(info: Any) -> Iterator[_Node]:
    for number, node in enumerate(_list(info, "sp_record"), 1):
        actions = [
            (
                one["approver"]["userid"],
                int(one.get("sptime") or 0),
                one.get("sp_status"),
                one.get("speech"),
                _list(one, "media_id"),
            )
            for one in _list(node, "details")
        ]
        yield _node_name(number, node), node.get("sp_status") == Decision.WAITING, actions


def _node_name(number: int, node: Any) -> str:
    """WeCom gives nodes no names."""
    return f"第{number}级{'办理' if node.get('node_type') == _HANDLING else '审批'}"


def _step(
    node_name: str, user: str, at: int, decision: Any, comment: Any, media: list[str]
) -> Step:
    return Step(_time(at), node_name, _text(user), int(decision), _text(comment), len(media))


def _read_form(detail: Detail, controls: list[Any], place: str) -> None:
    for index, control in enumerate(controls):
        value, here = control.get("value") or {}, f"{place}/{index}"
        if control.get("control") in ("Text", "Textarea"):
            detail.texts.append(_text(value.get("text")).strip())
        _note_media(detail, here, [file.get("file_id") or "" for file in _list(value, "files")])
        for row, child in enumerate(_list(value, "children")):
            _read_form(detail, _list(child, "list"), f"{here}/{row}")


def _note_media(detail: Detail, place: str, media_ids: list[str]) -> None:
    for index, media_id in enumerate(media_ids):
        here = f"{place}/{index}of{len(media_ids)}"  # When a list changes, all of it is looked at again.
        while here in detail.media:  # One person can pass two nodes in the same second.
            here += "+"
        if not media_id or media_id not in detail.media.values():
            detail.media[here] = media_id


def _list(holder: Any, name: str) -> list[Any]:
    return list((holder or {}).get(name) or ())


def _text(value: Any) -> str:
    return str(value or "").replace("\0", "")


def _time(seconds: Any) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
