"""Why a request is refused: each problem's stable code, HTTP status, and wording with the next step."""

from exportgate.errors.base import Problem

# Who is asking

UNAUTHENTICATED = Problem(
    "unauthenticated",
    401,
    "You are not logged in, or your login has ended. Log in and send the token as `Authorization: Bearer …`.",
    "未登录或登录已失效，请重新登录。",
)
PERMISSION_DENIED = Problem(
    "permission_denied",
    403,
    "This needs the permission {permission}. Ask an administrator for it.",
    "此操作需要权限 {permission}，请联系管理员开通。",
)
SCENE_FORBIDDEN = Problem(
    "scene_forbidden",
    403,
    "Your account has no access to the scene {scene}. Ask an administrator for it.",
    "当前账号无权访问场景 {scene}，请联系管理员开通。",
)
NO_FIELDS = Problem(
    "no_export_fields",
    403,
    "Your roles have no export fields for this scene. Ask a role manager to grant some.",
    "当前角色未配置该场景的导出字段",
)
ORDER_FORBIDDEN = Problem(
    "order_forbidden",
    403,
    "Sorting by {field} would reveal it, and you do not get its plain value. Sort by another field.",
    "按“{field}”排序会泄露其内容，而当前账号无权导出其明文，请改用其他字段排序。",
)
FILTER_FORBIDDEN = Problem(
    "filter_forbidden",
    403,
    "The filter {filter} would reveal {field}, whose plain value you do not get. Remove the filter.",
    "筛选条件 {filter} 会泄露“{field}”，而当前账号无权查看其明文，请去掉该条件。",
)
PLAIN_FORBIDDEN = Problem(
    "plain_forbidden",
    403,
    "Plain values need a grant of {keys}, and your roles have none. Export with masks, or ask a role manager.",
    "导出明文需要 {keys} 的授权，当前角色没有。请导出脱敏数据，或联系角色管理员。",
)

# Guards

STEP_UP_REQUIRED = Problem(
    "step_up_required",
    403,
    "Confirm that it is you, then send the request again. {why}",
    "请先完成二次验证，再重新提交。{why}",
)
NO_STEP_UP_METHOD = Problem(
    "no_step_up_method",
    403,
    "This export needs step-up, and your account has no way to pass it. {why} An administrator must implement"
    " Identity.check_password, or set EXPORTGATE_SMTP_URL or EXPORTGATE_SMS_URL and give your account an address.",
    "本次导出需要二次验证，但当前账号没有可用的验证方式。{why}请管理员实现 Identity.check_password，"
    "或配置 EXPORTGATE_SMTP_URL、EXPORTGATE_SMS_URL 并为账号绑定邮箱或手机。",
)
CHALLENGE_NOT_FOUND = Problem(
    "challenge_not_found",
    404,
    "This step-up belongs to another login, is done already, or has expired. Request the export again.",
    "该验证不属于当前登录、已完成或已过期，请重新发起导出。",
)
METHOD_UNAVAILABLE = Problem(
    "method_unavailable",
    422,
    "Your account cannot confirm by {method}. Use one of: {methods}.",
    "当前账号不能使用 {method} 验证，可用方式：{methods}。",
)
STEP_UP_FAILED = Problem(
    "step_up_failed",
    403,
    "The password or code is wrong, or the code has expired. Tries left before step-up is locked: {left}.",
    "密码或验证码错误，或验证码已过期，锁定前还可尝试 {left} 次。",
)
STEP_UP_LOCKED = Problem(
    "step_up_locked",
    429,
    "Too many tries have not passed. Step-up is locked for up to {minutes} minutes.",
    "未通过的次数过多，二次验证已锁定，最长 {minutes} 分钟。",
)
CODE_TOO_SOON = Problem(
    "code_too_soon",
    429,
    "A code was sent just now. Wait {seconds} seconds before asking for another.",
    "验证码刚刚已发送，请 {seconds} 秒后再获取。",
)
NO_APPROVER = Problem(
    "no_approver",
    403,
    "This export needs approval, and nobody else could give it. {why} Ask for fewer rows, or have an administrator"
    " give someone the permission exportgate:approve.",
    "本次导出需要审批，但没有其他人可以审批。{why}请缩小范围，或请管理员为他人开通 exportgate:approve 权限。",
)
OWN_REQUEST = Problem(
    "own_request",
    403,
    "Nobody decides on their own request. Ask another approver.",
    "不能审批自己的申请，请联系其他审批人。",
)
OWNER_INACTIVE = Problem(
    "owner_inactive",
    409,
    "The requester is no longer active, or has lost access to the scene. Reject the request.",
    "申请人已停用或已失去该场景的访问权，请驳回此申请。",
)
OVER_CAP = Problem(
    "over_cap",
    403,
    "More rows match than the {limit:,} that your roles may export at once. Narrow the filters.",
    "匹配的数据超过当前角色单次可导出的 {limit:,} 行，请缩小筛选范围。",
)
LIST_BUDGET_SPENT = Problem(
    "list_budget_spent",
    429,
    "A list shows an account at most {limit:,} rows in 24 hours, and this page would pass that."
    " To get more rows, use the export.",
    "每个账号 24 小时内最多可查看该列表 {limit:,} 行，本页将超出上限。如需更多数据，请使用导出。",
)
ENCRYPTION_REQUIRED = Problem(
    "encryption_required",
    422,
    "A file with plain values is always encrypted. Leave out `encrypt: false`, or export with masks."
    " An administrator can allow it with Policy(encryption='on_request').",
    "含明文的文件必须加密。请去掉 encrypt: false，或导出脱敏数据。管理员可用 Policy(encryption='on_request') 放开。",
)
NO_PASSWORD_CHANNEL = Problem(
    "no_password_channel",
    422,
    "This export is to be encrypted, and there is nowhere to send its password. {why} An administrator must set"
    " EXPORTGATE_SMTP_URL or EXPORTGATE_SMS_URL and give your account an address.",
    "本次导出需要加密，但密码无处发送。{why}请管理员配置 EXPORTGATE_SMTP_URL 或 EXPORTGATE_SMS_URL，"
    "并为账号绑定邮箱或手机。",
)

# What is asked

INVALID_REQUEST = Problem(
    "invalid_request",
    422,
    "The request is not valid: {faults}. Mend it and send it again.",
    "请求参数有误：{faults}。请修改后重试。",
)
BODY_TOO_LARGE = Problem(
    "body_too_large",
    413,
    "The request's body is over the limit of {limit:,} bytes. Use filters in place of long lists.",
    "请求体超过 {limit:,} 字节的上限，请用筛选条件代替过长的列表。",
)
UPLOAD_TOO_LARGE = Problem(
    "upload_too_large",
    413,
    "The file is over the limit of {limit:,} bytes. Send a smaller one.",
    "文件超过 {limit:,} 字节的上限，请换用较小的文件。",
)
UPLOAD_UNPACKS_TOO_LARGE = Problem(
    "upload_unpacks_too_large",
    413,
    "The workbook unpacks to over {whole:,} MiB, or {held:,} MiB besides its sheets. Copy some rows into a new one.",
    "工作簿解压后超过 {whole:,} MiB，或工作表以外的部分超过 {held:,} MiB，请将部分数据复制到新工作簿后再试。",
)
UPLOAD_KIND_UNSUPPORTED = Problem(
    "upload_kind_unsupported",
    422,
    "This is {kind}, and no export's file as it was made. Open it, and send it saved as XLSX or type its trace code.",
    "这是{kind}，且与任何导出的原始文件都不同。请打开后另存为 XLSX 再提交，或输入其中的追踪码。",
)
UPLOAD_UNREADABLE = Problem(
    "upload_unreadable",
    422,
    "The file is damaged ({why}). Open it in a spreadsheet, save it as XLSX, and send that.",
    "文件已损坏（{why}），请用表格软件打开并另存为 XLSX 后再提交。",
)
UNDECODABLE = Problem(
    "undecodable",
    422,
    "The text is not {encoding}. Name its encoding, such as GB18030 or UTF-16.",
    "文本不是 {encoding} 编码，请指明其编码，如 GB18030 或 UTF-16。",
)
UNKNOWN_ENCODING = Problem(
    "unknown_encoding",
    422,
    "{encoding} is no text encoding. Give one such as GB18030 or UTF-16.",
    "{encoding} 不是有效的文本编码，请填写 GB18030、UTF-16 等。",
)
CODE_MISTYPED = Problem(
    "code_mistyped",
    422,
    "This trace code fails its check, so a character was misread. A code never has 0, 1, D, I, L, O, Q, U or V.",
    "追踪码未通过校验，有字符看错了。追踪码中不会出现 0、1、D、I、L、O、Q、U、V。",
)
UNKNOWN_SCENE = Problem(
    "unknown_scene",
    422,
    "There is no scene {scene}. GET /export-scenes lists those that you can export.",
    "导出场景 {scene} 不存在，可通过 GET /export-scenes 查看可用场景。",
)
UNKNOWN_FIELD = Problem(
    "unknown_field",
    422,
    "The scene {scene} has no field {field}, so nothing was saved. Its fields are: {known}.",
    "场景 {scene} 没有字段 {field}，本次未保存任何修改。可用字段：{known}。",
)
UNKNOWN_FILTER = Problem(
    "unknown_filter",
    422,
    "The scene {scene} has no filter {filter}. Its filters are: {known}.",
    "场景 {scene} 没有筛选条件 {filter}。可用条件：{known}。",
)
INVALID_FILTER = Problem(
    "invalid_filter",
    422,
    "The filter {filter} cannot take {value}. Give {expected}.",
    "筛选条件 {filter} 不能取值 {value}，请填写{expected}。",
)
AMBIGUOUS_DATE = Problem(
    "ambiguous_date",
    422,
    "The date {value} in the filter {filter} can be read in more than one way. Write it as year-month-day: 2024-02-01.",
    "筛选条件 {filter} 的日期 {value} 有多种读法，请按“年-月-日”填写，如 2024-02-01。",
)
AMBIGUOUS_LIST = Problem(
    "ambiguous_list",
    422,
    "In the filter {filter}, {value} can be read in more than one way. Put each value on a line of its own, exactly as"
    " it is stored.",
    "筛选条件 {filter} 中的 {value} 有多种读法，请每行只填一个值，并与存储的值完全一致。",
)
FILTER_TOO_LONG = Problem(
    "filter_too_long",
    422,
    "A value of the filter {filter} is over the limit of {limit:,} characters. Shorten it.",
    "筛选条件 {filter} 的值超过 {limit:,} 个字符的上限，请缩短。",
)
VALUE_UNFIT = Problem(
    "value_unfit",
    422,
    "A filter has a character that its column cannot hold, such as an emoji. Leave it out.",
    "筛选值含有该列无法存储的字符（如表情符号），请去掉后重试。",
)
TOO_MANY_VALUES = Problem(
    "too_many_values",
    422,
    "The filter {filter} is over the limit of {limit:,} values. Use other filters, or export in parts.",
    "筛选条件 {filter} 超过 {limit:,} 个值的上限，请改用其他条件或分批导出。",
)
TOO_MANY_ROWS = Problem(
    "too_many_rows",
    422,
    "More than {limit:,} rows match, which is the limit of one export. Narrow the filters.",
    "匹配的数据超过单次导出 {limit:,} 行的上限，请缩小筛选范围。",
)
FILTER_REQUIRED = Problem(
    "filter_required",
    422,
    "The scene {scene} needs a value for the filter {filter}.",
    "场景 {scene} 必须填写筛选条件 {filter}。",
)
INVALID_ORDER = Problem(
    "invalid_order",
    422,
    "This export cannot be sorted by {key}. It can be sorted by: {known}.",
    "本次导出无法按 {key} 排序，可用的字段为：{known}。",
)
TOO_MANY_SLOTS = Problem(
    "too_many_slots",
    422,
    "A row needs more than {limit} sets of columns for {field}. Filter that row out.",
    "有数据的“{field}”需要超过 {limit} 组列，请通过筛选排除该行。",
)
QUERY_TIMEOUT = Problem(
    "query_timeout",
    422,
    "The database took more than {seconds:g} seconds for a query of this export. Narrow the filters.",
    "数据库查询超过 {seconds:g} 秒，请缩小筛选范围。",
)
TOO_MANY_TASKS = Problem(
    "too_many_tasks",
    429,
    "You have {limit} unfinished exports, which is the limit. Wait for one, or cancel one.",
    "未完成的导出任务已达 {limit} 个的上限，请等待完成或取消后再试。",
)
TOO_MANY_REQUESTS = Problem(
    "too_many_requests",
    429,
    "Your account has caused {limit} audit events within a minute, which is the limit. Wait a minute.",
    "当前账号一分钟内产生的审计事件已达 {limit} 条的上限，请一分钟后再试。",
)
TOO_MANY_REFUSALS = Problem(
    "too_many_refusals",
    429,
    "More than {limit} of your requests were refused within a minute. Wait a minute.",
    "一分钟内被拒绝的请求超过 {limit} 次，请一分钟后再试。",
)

# What it is asked of

NOT_FOUND = Problem(
    "not_found",
    404,
    "There is nothing at this address. The routes are listed at /docs.",
    "地址不存在，接口列表见 /docs。",
)
METHOD_NOT_ALLOWED = Problem(
    "method_not_allowed",
    405,
    "This address does not take that method. The routes are listed at /docs.",
    "该地址不支持此请求方法，接口列表见 /docs。",
)
ROLE_NOT_FOUND = Problem(
    "role_not_found",
    404,
    "You manage no role with this id. GET /export-roles lists those that you do.",
    "角色不存在或无权管理，可通过 GET /export-roles 查看可管理的角色。",
)
TASK_NOT_FOUND = Problem(
    "task_not_found",
    404,
    "You have no export with this id. GET /export-tasks lists yours.",
    "导出任务不存在，可通过 GET /export-tasks 查看自己的任务。",
)
STORY_NOT_FOUND = Problem(
    "story_not_found",
    404,
    "No event has this trace id or task id. Search with GET /export-audit.",
    "没有与该追踪号或任务号相关的事件，可通过 GET /export-audit 查找。",
)
GRANTS_STALE = Problem(
    "grants_stale",
    412,
    "Someone has changed these grants since you loaded them, so nothing was saved. Load them again.",
    "这些授权在您打开之后已被他人修改，本次未保存。请重新加载。",
)
GRANTS_FILE_STALE = Problem(
    "grants_stale",
    412,
    "Since this file was dumped, {name} has changed the role {role} in the scene {scene}. The file would undo that,"
    " so nothing was saved. Dump the grants again, or apply the file with --force.",
    "该文件导出之后，{name} 修改了角色 {role} 在场景 {scene} 的授权，应用此文件会撤销该修改，本次未保存。"
    "请重新导出授权文件，或加 --force 应用。",
)
WRONG_STATUS = Problem(
    "wrong_status",
    409,
    "This export is {status}, and that can be done only when it is {needed}.",
    "该导出任务当前状态为 {status}，仅在状态为 {needed} 时可执行此操作。",
)
FILE_EXPIRED = Problem(
    "file_expired",
    410,
    "The file has expired and was deleted. Export again.",
    "文件已过期并被删除，请重新导出。",
)
FILE_MISSING = Problem(
    "file_missing",
    410,
    "The file is no longer in the file store. Export again.",
    "文件已不在文件存储中，请重新导出。",
)
TICKET_INVALID = Problem(
    "ticket_invalid",
    404,
    "This download link is not yours, was used already, or has expired. Ask for a new ticket.",
    "下载链接无效、已使用或已过期，请重新获取。",
)
RANGE_INVALID = Problem(
    "range_invalid",
    416,
    "The range lies outside the file's {size:,} bytes. Ask for a new ticket and download from the start.",
    "请求范围超出文件大小（{size:,} 字节），请重新获取链接并从头下载。",
)
ATTACHMENT_NOT_FOUND = Problem(
    "attachment_not_found",
    404,
    "There is no such attachment, or you have no access to its record. Check the link and your login.",
    "附件不存在或无权访问，请核对链接与登录账号。",
)
ATTACHMENT_MISSING = Problem(
    "attachment_missing",
    410,
    "The attachment's file is not in the store: it was deleted, or could not be copied. Ask an administrator.",
    "附件文件不存在：已被删除或未能同步，请联系管理员。",
)
LOGIN_FAILED = Problem(
    "login_failed", 401, "The user name or the password is wrong.", "用户名或密码错误。"
)
LOGIN_LOCKED = Problem(
    "login_locked",
    429,
    "There were too many wrong passwords. Try again in {minutes} min.",
    "密码错误次数过多，请 {minutes} 分钟后再试。",
)
METRICS_FORBIDDEN = Problem(
    "metrics_forbidden",
    401,
    "Metrics need the value of EXPORTGATE_METRICS_TOKEN as the bearer token. While that is not set, they are off.",
    "获取指标需以 EXPORTGATE_METRICS_TOKEN 的值作为 Bearer 令牌；未设置该项时指标不开放。",
)

# Faults on our side

INTAKE_PAUSED = Problem(
    "intake_paused",
    503,
    "New exports are paused ({reason}). Try again later.",
    "导出已暂停受理（{reason}），请稍后重试。",
)
IDENTITY_UNAVAILABLE = Problem(
    "identity_unavailable",
    503,
    "Your account and roles could not be looked up. Try again shortly.",
    "账号或角色解析失败，请稍后重试。",
)
DATA_UNFIT = Problem(
    "data_unfit",
    500,
    "A row cannot be read as the scene declares it: it has text that is not UTF-8, or its SQL fails on a value, as by"
    " dividing by zero. Give an administrator the trace id.",
    "有数据无法按场景的定义读取：文本不是 UTF-8，或 SQL 对某个值运算出错（如除以零）。请将追踪号提供给管理员。",
)
SOURCE_UNAVAILABLE = Problem(
    "source_unavailable",
    503,
    "The business database could not be read. Try again; if it lasts, give an administrator the trace id.",
    "读取业务数据库失败，请重试；如持续失败，请将追踪号提供给管理员。",
)
SOURCE_CHANGING = Problem(
    "source_changing",
    503,
    "Tables of the business database were altered or reloaded each time they were read. Try again later.",
    "每次读取时业务数据库的表都正被变更或重新装载，请稍后再试。",
)
REPLICA_CONFLICT = Problem(
    "replica_conflict",
    503,
    "The replica cancelled the read to keep up with its primary. An administrator can turn on hot_standby_feedback.",
    "只读副本为同步主库而中断了本次读取，请管理员开启 hot_standby_feedback。",
)
SOURCE_BUSY = Problem(
    "source_busy",
    503,
    "The business database is held up by other queries. Try again in a minute.",
    "业务数据库正被其他查询占用，请一分钟后再试。",
)
STATE_UNAVAILABLE = Problem(
    "state_unavailable",
    503,
    "The export service could not use its own database, so nothing was done. Try again shortly.",
    "导出服务的数据库暂不可用，本次操作未生效，请稍后重试。",
)
STORAGE_UNAVAILABLE = Problem(
    "storage_unavailable",
    503,
    "The file store could not be used. Try again; if it lasts, give an administrator the trace id.",
    "文件存储暂不可用，请重试；如持续失败，请将追踪号提供给管理员。",
)
MESSAGE_UNDELIVERED = Problem(
    "message_undelivered",
    503,
    "The code or password could not be sent to your address. Try again; if it lasts, tell an administrator.",
    "验证码或密码未能发送到您的邮箱或手机，请重试；如持续失败，请联系管理员。",
)
SCOPE_INVALID = Problem(
    "scope_invalid",
    500,
    "Your row scope on {dimension} does not fit the scene {scene}. An administrator must mend the scene's `scope`.",
    "数据范围维度 {dimension} 与场景 {scene} 不匹配，请管理员修正该场景的 scope 声明。",
)
GIVEN_FAILED = Problem(
    "given_failed",
    500,
    "The scene's `given` function at {place} raised {error}. An administrator must fix it.",
    "场景中位于 {place} 的 given 函数抛出了 {error}，请管理员修正。",
)
LINK_BASE_INVALID = Problem(
    "link_base_invalid",
    503,
    "This export has attachment links, which need the admin front end's address. An administrator must set {setting}"
    " to an absolute http or https URL.",
    "本次导出包含附件链接，但后台前端地址未配置或不合法，请管理员将 {setting} 设为完整的 http(s) 地址。",
)
INTERNAL = Problem(
    "internal_error",
    500,
    "Something went wrong in the export service. Give an administrator the trace id.",
    "导出服务内部错误，请将追踪号提供给管理员。",
)
