"""Why the platform's own routes refuse a request."""

from exportgate import Problem

AGENT_WITHOUT_SHOP = Problem(
    "agent_without_shop",
    403,
    "This agent account belongs to no shop. Ask the platform to assign one.",
    "该代理账号未关联店铺，请联系平台处理。",
)
RECORD_NOT_FOUND = Problem(
    "record_not_found",
    404,
    "There is no such record or voucher, or you have no access to it.",
    "单据或凭证不存在，或无权访问。",
)
TOO_MANY_VOUCHERS = Problem(
    "too_many_vouchers",
    422,
    "A record holds {limit} vouchers at most, and {ever} with those that were replaced.",
    "每张单据最多 {limit} 个凭证，连同已替换的最多 {ever} 个。",
)
