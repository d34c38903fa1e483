"""Every stored code and its Chinese label.

Scenes, filters and lists take the labels from here and nowhere else.
"""

from enum import IntEnum, StrEnum
from typing import Any, Self
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("Asia/Shanghai")

YES = "是"
NO = "否"


class IntCode(IntEnum):
    """A member is declared as `NAME = stored value, label`."""

    label: str

    def __new__(cls, value: int, label: str = "") -> Self:
        member = int.__new__(cls, value)
        member._value_ = value
        member.label = label
        return member


class TextCode(StrEnum):
    label: str

    def __new__(cls, value: str, label: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_ = value
        member.label = label
        return member


def labels(codes: type[IntCode] | type[TextCode]) -> dict[Any, str]:
    return {member.value: member.label for member in codes}


class AccountKind(IntCode):
    SUPER_ADMIN = 1, "超级管理员"
    PLATFORM = 2, "平台账号"
    AGENT = 3, "代理账号"
    ENTERPRISE = 4, "企业账号"


class AssetType(TextCode):
    CARD = "card", "物联网卡"
    DEVICE = "device", "设备"


class AssetStatus(IntCode):
    IN_STOCK = 1, "在库"
    DISTRIBUTED = 2, "已分销"
    ACTIVATED = 3, "已激活"
    SUSPENDED = 4, "已停用"


class RealnameStatus(IntCode):
    UNVERIFIED = 0, "未实名"
    VERIFIED = 1, "已实名"


class NetworkStatus(IntCode):
    OFFLINE = 0, "停机"
    ONLINE = 1, "开机"


class PackageType(TextCode):
    MAIN = "formal", "正式套餐"
    ADDON = "addon", "加油包"


class CalendarType(TextCode):
    NATURAL_MONTH = "natural_month", "自然月"
    BY_DAY = "by_day", "按天"


class ResetCycle(TextCode):
    DAILY = "daily", "每日"
    MONTHLY = "monthly", "每月"
    YEARLY = "yearly", "每年"
    NEVER = "none", "不重置"


class ExpiryBase(TextCode):
    ACTIVATION = "from_activation", "激活时起算"
    PURCHASE = "from_purchase", "购买时起算"


class PriceConfigStatus(IntCode):
    UNSET = 0, "未配置"
    SET = 1, "已配置"


class PackageStatus(IntCode):
    DISABLED = 0, "禁用"
    ENABLED = 1, "启用"


class ShelfStatus(IntCode):
    ON = 1, "上架"
    OFF = 2, "下架"


class UsageStatus(IntCode):
    QUEUED = 0, "待生效"
    ACTIVE = 1, "生效中"
    USED_UP = 2, "已用完"
    EXPIRED = 3, "已过期"
    REFUNDED = 4, "已退款"


class ExpiryLevel(TextCode):
    URGENT = "urgent", "紧急"
    WARNING = "warning", "警告"
    NOTICE = "notice", "提醒"


DAYS_LEFT = {
    ExpiryLevel.URGENT: range(4),
    ExpiryLevel.WARNING: range(4, 8),
    ExpiryLevel.NOTICE: range(8, 16),
}


class PaymentStatus(IntCode):
    UNPAID = 1, "待支付"
    PAID = 2, "已支付"
    CANCELLED = 3, "已取消"
    REFUNDED = 4, "已退款"


class PaymentMethod(TextCode):
    WALLET = "wallet", "钱包支付"
    WECHAT = "wechat", "微信支付"
    ALIPAY = "alipay", "支付宝"
    OFFLINE = "offline", "线下转账"


class WalletKind(TextCode):
    MAIN = "main", "代理主钱包"
    COMMISSION = "commission", "代理佣金钱包"
    DEVICE = "device", "设备钱包"


class TransactionType(TextCode):
    RECHARGE = "recharge", "充值"
    DEDUCTION = "deduct", "扣款"
    REFUND = "refund", "退款"
    COMMISSION = "commission", "佣金"
    ADJUSTMENT = "adjustment", "调账"


class TransactionStatus(IntCode):
    SUCCEEDED = 1, "成功"
    FAILED = 2, "失败"
    PROCESSING = 3, "处理中"


class Business(TextCode):
    """A kind of record that transactions, approvals and attachments refer to.

    Each value is also the name of the record's scene.
    """

    ORDER = "order", "订单"
    REFUND = "refund", "退款单"
    RECHARGE = "agent_recharge", "充值单"


class RefundStatus(IntCode):
    IN_REVIEW = 1, "待审批"
    APPROVED = 2, "已通过"
    REJECTED = 3, "已拒绝"
    COMPLETED = 4, "已完成"
    CANCELLED = 5, "已撤销"


class ProcessingStatus(IntCode):
    WAITING = 0, "待处理"
    RUNNING = 1, "处理中"
    SUCCEEDED = 2, "处理成功"
    FAILED = 3, "处理失败"


class ExchangeType(TextCode):
    SHIPPED = "shipping", "物流换货"
    DIRECT = "direct", "直接换货"


class ExchangeStatus(IntCode):
    AWAITING_DETAILS = 1, "待填写信息"
    AWAITING_SHIPMENT = 2, "待发货"
    SHIPPED = 3, "已发货"
    COMPLETED = 4, "已完成"
    CANCELLED = 5, "已取消"


class RechargeType(TextCode):
    ONLINE = "online", "在线充值"
    OFFLINE = "offline", "线下充值"


class RechargeStatus(IntCode):
    UNPAID = 1, "待支付"
    IN_REVIEW = 2, "待审批"
    COMPLETED = 3, "已完成"
    REJECTED = 4, "已驳回"
    CLOSED = 5, "已关闭"


class ApprovalSource(TextCode):
    NONE = "none", "无审批"
    WECOM = "wecom", "企业微信"
    LEGACY = "legacy", "历史审批"


class ApprovalStatus(IntCode):
    """The codes are WeCom's `sp_status` of a whole approval."""

    PENDING = 1, "审批中"
    APPROVED = 2, "已通过"
    REJECTED = 3, "已驳回"
    WITHDRAWN = 4, "已撤销"
    WITHDRAWN_AFTER_APPROVAL = 6, "通过后撤销"
    DELETED = 7, "已删除"
    PAID = 10, "已支付"


class Decision(IntCode):
    """The codes are WeCom's status of one approver, except `COMMENTED`, which is ours."""

    COMMENTED = 0, "评论"
    WAITING = 1, "审批中"
    AGREED = 2, "同意"
    REJECTED = 3, "驳回"
    PASSED_ON = 4, "转审"
    SENT_BACK = 11, "退回"
    ADDED_APPROVER = 12, "加签"
    AGREED_AND_ADDED = 13, "同意并加签"
    HANDLED = 14, "办理"
    HANDED_OVER = 15, "转交"


class AttachmentKind(TextCode):
    VOUCHER = "voucher", "业务凭证"
    APPROVAL = "approval", "审批附件"
