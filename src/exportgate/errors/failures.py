"""Why a task fails after it was accepted. A failure may name a row's key, and never a cell's value."""

from exportgate.errors.base import Problem

SNAPSHOT_DAMAGED = Problem(
    "snapshot_damaged",
    500,
    "The record of what this export may hold is missing or damaged. Export again.",
    "任务的字段与权限快照缺失或已损坏，请重新导出。",
)
SCENE_CHANGED = Problem(
    "scene_changed",
    500,
    "The scene {scene} was changed after this export was requested. Export again.",
    "场景 {scene} 的定义在任务创建后已变更，请重新导出。",
)
APPROVAL_LAPSED = Problem(
    "approval_lapsed",
    500,
    "This export needs an approval of the last 24 hours, and has none. Rerun it.",
    "该任务没有 24 小时内的有效审批，请重新发起。",
)
DUPLICATE_KEY = Problem(
    "duplicate_key",
    500,
    "The scene {scene} gives more than one row for the key {key}. An administrator must mend its joins or its key.",
    "场景 {scene} 中主键 {key} 对应多行数据，请管理员修正其关联或主键。",
)
UNUSABLE_KEY = Problem(
    "unusable_key",
    500,
    "The scene {scene} has a row whose key is null or not of the declared type. An administrator must mend its key.",
    "场景 {scene} 中有数据的主键为空或与声明的类型不符，请管理员修正其主键。",
)
ROWS_GREW = Problem(
    "rows_grew",
    500,
    "By the time this export ran, more rows matched than the {limit:,} that it was allowed. Export again.",
    "任务执行时匹配的数据已超过获准的 {limit:,} 行，请重新导出。",
)
SLOTS_GREW = Problem(
    "slots_grew",
    500,
    "The row with key {key} now needs more columns for {field} than this export has. Export again.",
    "主键为 {key} 的数据的“{field}”已超出任务创建时确定的列数，请重新导出。",
)
SLOT_INVALID = Problem(
    "slot_invalid",
    500,
    "In the row with key {key}, {field} has two entries in one slot, or one in no slot. Have the data mended.",
    "主键为 {key} 的数据中，“{field}”存在重复或缺失的位置编号，请先修正数据。",
)
UNREADABLE_VALUE = Problem(
    "unreadable_value",
    500,
    "In the row with key {key}, the value of {field} is not {expected}. Have it mended, or filter that row out.",
    "主键为 {key} 的数据中，“{field}”的值不是{expected}，请修正数据或通过筛选排除该行。",
)
TEXT_NOT_UTF8 = Problem(
    "data_unfit",
    500,
    "The row with key {key} has text that is not UTF-8. Have it fixed, or filter that row out.",
    "主键为 {key} 的数据含有非 UTF-8 的文本，请修正数据或通过筛选排除该行。",
)
ATTACHMENTS_PENDING = Problem(
    "attachments_pending",
    500,
    "In the row with key {key}, {field} has attachments that are not copied yet. Finish their sync, then export again.",
    "主键为 {key} 的数据中，“{field}”尚有附件未保存到本地，请先完成附件同步后重试。",
)
BATCH_MISMATCH = Problem(
    "batch_mismatch",
    500,
    "The loader of {names} spelled an id in another case or padding than it was asked for. An administrator must give"
    " both one spelling, as with lower() or trim().",
    "{names} 的批量加载结果与所请求的 ID 大小写或空格不一致，请管理员统一两者的写法。",
)
CELL_TOO_LONG = Problem(
    "cell_too_long",
    500,
    "In row {row:,} (key {key}), {column} is longer than the 32,767 characters that an XLSX cell holds. Use CSV.",
    "第 {row:,} 行（主键 {key}）的“{column}”超过 XLSX 单元格 32,767 个字符的上限，请改用 CSV 导出。",
)
ROW_TOO_LARGE = Problem(
    "row_too_large",
    500,
    "The row with key {key} has more than {limit} MiB of values. Filter that row out.",
    "主键为 {key} 的数据超过 {limit} MiB，请通过筛选排除该行。",
)
UNNAMED_ROW_TOO_LARGE = Problem(
    "row_too_large",
    500,
    "A row has more than {limit} MiB of values. Filter that row out.",
    "有一行数据超过 {limit} MiB，请通过筛选排除该行。",
)
ROW_EXCEEDS_PACKET = Problem(
    "row_too_large",
    500,
    "A row is larger than the database's max_allowed_packet. Filter that row out, or have that setting raised.",
    "有一行数据超过数据库的 max_allowed_packet，请通过筛选排除该行，或请管理员调大该参数。",
)
READ_TIMEOUT = Problem(
    "read_timeout",
    500,
    "Reading this export from the database took more than {seconds:g} seconds. Narrow the filters.",
    "读取本次导出的数据超过 {seconds:g} 秒，请缩小筛选范围。",
)
ORDER_UNSTABLE = Problem(
    "order_unstable",
    500,
    "The database gave {field} in another order than the rows. Use another order, without random or very long values.",
    "数据库返回“{field}”的顺序与数据行不一致，请改用不含随机值或超长文本的排序。",
)
TRANSACTION_ENDED = Problem(
    "transaction_ended",
    500,
    "A loader committed or rolled back the export's transaction. An administrator must remove that call.",
    "批量加载函数提交或回滚了导出的事务，请管理员去掉该调用。",
)
PART_DAMAGED = Problem(
    "part_damaged",
    500,
    "A part of this export was damaged in the file store. Export again.",
    "导出的分片在文件存储中已损坏，请重新导出。",
)
STATE_RESTORED = Problem(
    "state_restored",
    500,
    "The export service was restored from a backup that was taken before this export ended. Rerun it.",
    "导出服务已从备份恢复，该任务在备份时尚未结束，请重新发起。",
)
WORKER_LOST = Problem(
    "worker_lost",
    500,
    "The workers stopped answering {attempts} times on one step of this export. Export again.",
    "该任务的同一步骤已有 {attempts} 次因工作进程中断而未完成，请重新导出。",
)
