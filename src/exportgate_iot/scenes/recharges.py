"""The scene of agents' wallet recharges."""

from exportgate import Contains, DateTime, Scene, Source, Text
from exportgate_iot.accounts.identity import view_permission
from exportgate_iot.constants import Business, PaymentMethod, RechargeStatus, RechargeType
from exportgate_iot.scenes import approvals
from exportgate_iot.scenes.parts import between_days, by_id_and_shop, named, one_of, yuan
from exportgate_iot.tables.approvals import approval
from exportgate_iot.tables.people import account, shop
from exportgate_iot.tables.trade import recharge

# An online recharge is settled by its payment. It has no approval, even if one refers to its id.
_is_offline = recharge.c.type == RechargeType.OFFLINE
_is_its_approval = approvals.is_latest_approval(Business.RECHARGE, recharge.c.id) & _is_offline


def recharges(source: Source) -> Scene:
    return Scene(
        "agent_recharge",
        label="代理充值",
        source=source,
        permission=view_permission("agent_recharge"),
        rows=recharge.outerjoin(shop, shop.c.id == recharge.c.shop_id)
        .outerjoin(account, account.c.id == recharge.c.submitter_id)
        .outerjoin(approval, _is_its_approval),
        key=recharge.c.id,
        scope={"shop": recharge.c.shop_id},
        list_shows_all_fields=True,
        fields=[
            Text("recharge_no", "充值单号", recharge.c.recharge_no, identifying=True),
            Text("shop_name", "店铺名称", shop.c.name),
            named("recharge_type", "充值类型", recharge.c.type, RechargeType),
            yuan("recharge_amount", "充值金额(元)", recharge.c.amount),
            yuan("actual_amount", "实际到账(元)", recharge.c.actual_amount),
            yuan("balance_before", "充值前余额(元)", recharge.c.balance_before),
            yuan("balance_after", "充值后余额(元)", recharge.c.balance_after),
            named("status", "状态", recharge.c.status, RechargeStatus),
            named("payment_method", "支付方式", recharge.c.payment_method, PaymentMethod),
            Text("operation_remark", "操作备注", recharge.c.operation_remark),
            Text("reject_reason", "驳回原因", recharge.c.reject_reason),
            DateTime("created_at", "创建时间", recharge.c.created_at),
            DateTime("paid_at", "支付时间", recharge.c.paid_at),
            DateTime("completed_at", "完成时间", recharge.c.completed_at),
            Text("submitter_name", "提交人", account.c.real_name),
            approvals.approval_source,
            approvals.approval_status,
            approvals.current_node_name,
            approvals.approval_records,
            approvals.voucher_links("支付凭证", Business.RECHARGE, recharge.c.id),
            approvals.approval_attachment_links,
            Text("remark", "备注", recharge.c.remark),
        ],
        filters={
            **by_id_and_shop(recharge.c.id, recharge.c.shop_id),
            "recharge_no": Contains(recharge.c.recharge_no, label="充值单号"),
            "recharge_type": one_of("充值类型", recharge.c.type, RechargeType),
            "status": one_of("状态", recharge.c.status, RechargeStatus),
            "payment_method": one_of("支付方式", recharge.c.payment_method, PaymentMethod),
            **approvals.APPROVAL_FILTERS,
            **between_days("created", "创建日期", recharge.c.created_at),
        },
    )
