"""The approval summary and the attachment links, which refunds and recharges share."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from exportgate import Batch, Filter, Link, Links, LinkState, Text, Wanted
from exportgate_iot.accounts.identity import is_staff
from exportgate_iot.constants import (
    ZONE,
    ApprovalSource,
    ApprovalStatus,
    AttachmentKind,
    Business,
    Decision,
    labels,
)
from exportgate_iot.scenes.parts import Expression, named, one_of
from exportgate_iot.tables.approvals import approval, approval_step, attachment

LINK_FIELDS = {
    AttachmentKind.VOUCHER: "voucher_links",
    AttachmentKind.APPROVAL: "approval_attachment_links",
}

_DECISIONS = labels(Decision)
_source = sa.func.coalesce(approval.c.source, ApprovalSource.NONE)


def is_latest_approval(business: Business, record_id: Expression) -> Expression:
    """Join condition for a record's approval: the last one, if it has several."""
    each = approval.alias("each_approval")
    latest = sa.select(each.c.id).where(each.c.biz_id == record_id, each.c.biz_type == business)
    latest = latest.order_by(each.c.submitted_at.desc(), each.c.id.desc()).limit(1)
    return approval.c.id == latest.correlate_except(each).scalar_subquery()


def _load_records(wanted: Wanted) -> dict[int, dict[str, str]]:
    """Load each approval's history as one text, with a line for each step."""
    steps = (
        approval_step.select()
        .where(wanted.among(approval_step.c.approval_id))
        .order_by(approval_step.c.acted_at, approval_step.c.id)
    )
    history = defaultdict(list)
    for step in wanted.connection.execute(steps):
        history[step.approval_id].append(_format_step(step))
    return {approval_id: {"records": "\n".join(lines)} for approval_id, lines in history.items()}


def _format_step(step: sa.Row[Any]) -> str:
    parts = [
        f"{step.acted_at.astimezone(ZONE):%Y-%m-%d %H:%M:%S}",
        step.node_name,
        step.approver_name,
        _DECISIONS.get(step.decision, str(step.decision)),
        step.comment or "",
        f"附件 {step.attachment_count} 个" if step.attachment_count else "",
    ]
    # Collapse all whitespace, so that a line break in a comment cannot look like another step.
    words = " ".join(parts).split()
    return " ".join(words)


def _links(
    wanted: Wanted, owner: Expression, *conditions: Expression
) -> dict[int, dict[str, list[Link]]]:
    """Load the links of unretired attachments, grouped by the `owner` column."""
    listed = (
        sa.select(owner, attachment.c.ref, attachment.c.file_name, attachment.c.state)
        .where(wanted.among(owner), *conditions, attachment.c.retired_at.is_(None))
        .order_by(attachment.c.id)
    )
    links: dict[int, dict[str, list[Link]]] = defaultdict(lambda: {"links": []})
    for owner_id, ref, name, state in wanted.connection.execute(listed):
        links[owner_id]["links"].append(Link(ref, name, state))
    return links


def _load_approval_links(wanted: Wanted) -> dict[int, dict[str, list[Link]]]:
    links = _links(wanted, attachment.c.approval_id)
    # Until an approval has been synced once, nobody knows what attachments it has.
    unsynced = (
        sa.select(approval.c.id)
        .where(wanted.among(approval.c.id), approval.c.sp_no.is_not(None))
        .filter_by(source=ApprovalSource.WECOM, synced_at=None)
    )
    for approval_id in wanted.connection.scalars(unsynced):
        links[approval_id]["links"].append(Link("", state=LinkState.PENDING))
    return links


def voucher_links(label: str, business: Business, record_id: Expression) -> Links:
    def load_vouchers(wanted: Wanted) -> dict[int, dict[str, list[Link]]]:
        of_business = attachment.c.biz_type == business
        is_voucher = attachment.c.kind == AttachmentKind.VOUCHER
        return _links(wanted, attachment.c.biz_id, of_business, is_voucher)

    batch = Batch(load_vouchers, by=record_id)
    return Links(LINK_FIELDS[AttachmentKind.VOUCHER], label, batch["links"])


approval_source = named("approval_source", "审批来源", _source, ApprovalSource)
approval_status = named("approval_status", "审批状态", approval.c.status, ApprovalStatus)

# Only staff see who approved, what they wrote and what they attached. Agents see only the result.
current_node_name = Text(
    "current_node_name",
    "当前审批节点",
    sa.case((approval.c.status == ApprovalStatus.PENDING, approval.c.current_node_name)),
    visible_to=is_staff,
)
approval_records = Text(
    "approval_records",
    "审批记录",
    Batch(_load_records, by=approval.c.id)["records"],
    visible_to=is_staff,
)
approval_attachment_links = Links(
    LINK_FIELDS[AttachmentKind.APPROVAL],
    "审批附件",
    Batch(_load_approval_links, by=approval.c.id)["links"],
    visible_to=is_staff,
)

APPROVAL_FILTERS: dict[str, Filter] = {
    "approval_source": one_of("审批来源", _source, ApprovalSource),
    "approval_status": one_of("审批状态", approval.c.status, ApprovalStatus),
}
