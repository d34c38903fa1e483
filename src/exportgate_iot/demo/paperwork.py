"""The demo's approvals, and their small but real files."""

import io
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count

from PIL import Image, ImageDraw

from exportgate import AttachmentStore
from exportgate_iot.attachments import new_attachment
from exportgate_iot.constants import (
    ApprovalSource,
    ApprovalStatus,
    AttachmentKind,
    Business,
    Decision,
)
from exportgate_iot.demo.people import Row
from exportgate_iot.tables import approvals


class Paperwork:
    def __init__(self, store: AttachmentStore) -> None:
        self._approval_ids = count(1)
        self._picture = {
            "file_name": "示例转账截图.png",
            "file_key": store.put(_draw_page("TRANSFER RECEIPT", "PNG")),
        }
        self._letter = {
            "file_name": "示例情况说明.pdf",
            "file_key": store.put(_draw_page("STATEMENT", "PDF")),
        }
        self._review = {
            "file_name": "示例内部核查单.pdf",
            "file_key": store.put(_draw_page("INTERNAL REVIEW", "PDF")),
        }

    def rows(
        self, business: Business, record_id: int, status: ApprovalStatus, at: datetime
    ) -> Iterator[Row]:
        """Yield the rows of a record's vouchers and of its approval."""
        vouchers = [self._picture]
        if record_id % 2:
            vouchers.append(self._letter)
        for file in vouchers:
            voucher = new_attachment(
                business, record_id, AttachmentKind.VOUCHER, at, approval_id=None, **file
            )
            yield approvals.attachment, voucher

        approval_id = next(self._approval_ids)
        in_wecom = record_id % 5 != 0
        approval = {
            "id": approval_id,
            "biz_type": business,
            "biz_id": record_id,
            "source": ApprovalSource.WECOM if in_wecom else ApprovalSource.LEGACY,
            "sp_no": f"SAMPLE{approval_id:010}" if in_wecom else None,
            "status": status,
            "current_node_name": "第2级审批" if status is ApprovalStatus.PENDING else None,
            "submitted_at": at,
            "synced_at": at if in_wecom else None,
        }
        yield approvals.approval, approval
        yield from _step_rows(approval_id, status, at, has_file=in_wecom)
        if in_wecom:
            columns = {"approval_id": approval_id, **self._review}
            review = new_attachment(business, record_id, AttachmentKind.APPROVAL, at, **columns)
            yield approvals.attachment, review


def _step_rows(
    approval_id: int, status: ApprovalStatus, at: datetime, has_file: bool
) -> Iterator[Row]:
    """Yield an approval's two steps, or only the first if it is pending."""
    steps = [("示例·运营主管", Decision.AGREED, "示例意见：情况属实", int(has_file))]
    if status is ApprovalStatus.APPROVED:
        steps.append(("示例·财务主管", Decision.AGREED, "示例意见：金额无误", 0))
    elif status is ApprovalStatus.REJECTED:
        steps.append(("示例·财务主管", Decision.REJECTED, "示例意见：凭证与金额不符", 0))
    for number, (approver, decision, comment, file_count) in enumerate(steps, 1):
        row = {
            "approval_id": approval_id,
            "acted_at": at + timedelta(hours=number),
            "node_name": f"第{number}级审批",
            "approver_name": approver,
            "decision": decision,
            "comment": comment,
            "attachment_count": file_count,
        }
        yield approvals.approval_step, row


def _draw_page(title: str, image_format: str) -> io.BytesIO:
    page = Image.new("RGB", (560, 280), "white")
    pen = ImageDraw.Draw(page)
    pen.rounded_rectangle((12, 12, 548, 268), 12, outline="#3558a8", width=3)
    pen.text((280, 110), title, "#3558a8", anchor="mm", font_size=38)
    notice = "A generated sample. Nothing here is real."
    pen.text((280, 180), notice, "#555555", anchor="mm", font_size=22)
    file = io.BytesIO()
    page.save(file, image_format)
    return file
