"""The refund scene."""

import sqlalchemy as sa

from exportgate import Contains, DateTime, Scene, Source, Text
from exportgate_iot.accounts.identity import view_permission
from exportgate_iot.constants import AssetType, Business, ProcessingStatus, RefundStatus
from exportgate_iot.scenes import approvals
from exportgate_iot.scenes.parts import (
    between_days,
    by_id_and_shop,
    named,
    not_below_zero,
    one_of,
    package_names,
    yuan,
)
from exportgate_iot.tables.approvals import approval
from exportgate_iot.tables.people import account, shop
from exportgate_iot.tables.trade import order, refund

_other = refund.alias("other_refund")
_refunded_by_others = (
    sa.select(sa.func.coalesce(sa.func.sum(_other.c.actual_amount), 0))
    .where(
        _other.c.order_id == refund.c.order_id,
        _other.c.id != refund.c.id,
        _other.c.status == RefundStatus.COMPLETED,
    )
    .scalar_subquery()
)
_refundable = not_below_zero(order.c.actual_paid_amount - _refunded_by_others)


def refunds(source: Source) -> Scene:
    return Scene(
        "refund",
        label="退款",
        source=source,
        permission=view_permission("refund"),
        rows=refund.outerjoin(shop, shop.c.id == refund.c.shop_id)
        .outerjoin(order, order.c.id == refund.c.order_id)
        .outerjoin(account, account.c.id == refund.c.submitter_id)
        .outerjoin(approval, approvals.is_latest_approval(Business.REFUND, refund.c.id)),
        key=refund.c.id,
        scope={"shop": refund.c.shop_id},
        list_shows_all_fields=True,
        fields=[
            Text("refund_no", "退款单号", refund.c.refund_no, identifying=True),
            Text("shop_name", "店铺名称", shop.c.name),
            Text("payment_order_no", "支付订单号", order.c.order_no),
            named("asset_type", "资产类型", order.c.asset_type, AssetType),
            Text("asset_identifier", "资产标识", order.c.asset_identifier),
            Text("package_name", "套餐名称", package_names(refund.c.order_id)),
            yuan("original_amount", "订单原价(元)", order.c.total_amount),
            yuan("actual_received_amount", "实收金额(元)", order.c.actual_paid_amount),
            yuan("refundable_amount", "可退金额(元)", _refundable),
            yuan("requested_refund_amount", "申请退款金额(元)", refund.c.requested_amount),
            yuan("actual_refund_amount", "实际退款金额(元)", refund.c.actual_amount),
            named("status", "退款状态", refund.c.status, RefundStatus),
            Text("refund_reason", "退款原因", refund.c.reason),
            Text("remark", "备注", refund.c.remark),
            approvals.approval_source,
            approvals.approval_status,
            named("processing_status", "处理状态", refund.c.processing_status, ProcessingStatus),
            approvals.current_node_name,
            approvals.approval_records,
            DateTime("applied_at", "申请时间", refund.c.applied_at),
            DateTime("completed_at", "完成时间", refund.c.completed_at),
            Text("submitter_name", "提交人", account.c.real_name),
            approvals.voucher_links("退款凭证", Business.REFUND, refund.c.id),
            approvals.approval_attachment_links,
        ],
        filters={
            **by_id_and_shop(refund.c.id, refund.c.shop_id),
            "refund_no": Contains(refund.c.refund_no, label="退款单号"),
            "payment_order_no": Contains(order.c.order_no, label="支付订单号"),
            "asset_identifier": Contains(order.c.asset_identifier, label="资产标识"),
            "status": one_of("退款状态", refund.c.status, RefundStatus),
            "processing_status": one_of("处理状态", refund.c.processing_status, ProcessingStatus),
            **approvals.APPROVAL_FILTERS,
            "submitter_name": Contains(account.c.real_name, label="提交人"),
            **between_days("applied", "申请日期", refund.c.applied_at),
        },
    )
