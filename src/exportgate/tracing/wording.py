"""What an inquiry's answer says."""

from exportgate.errors import Words

EXACT = Words("This is one export's file, byte for byte.", "该文件与某次导出的文件逐字节相同。")
TWINS = Words(
    "Several exports made exactly this file, which was too narrow or too short to carry a mark.",
    "有多次导出生成了完全相同的文件，该文件列数或行数过少，无法携带标记。",
)
MARKED = Words(
    "These rows bear one export's mark. That names the copy, not who passed it on: see who downloaded it.",
    "这些数据带有某次导出的标记。标记指向的是文件副本而非外传者，请结合下载记录判断。",
)
MERGED = Words(
    "These rows bear the marks of several exports, so they were put together from those.",
    "这些数据带有多次导出的标记，应是由这些文件合并而成。",
)
CONFLICT = Words(
    "The evidence points to different exports. A trace code may have been moved, or files mixed. Trust none alone.",
    "各项证据指向不同的导出，追踪码可能被移植，或文件被混用，不宜单独采信任何一项。",
)
CODE_ALONE = Words(
    "The trace code names the export listed first. A code can be copied into another file, so alone it is not proof.",
    "追踪码属于列出的第一次导出。追踪码可以被复制到其他文件，仅凭它不足以认定。",
)
LEDGER_ALONE = Words(
    "No mark can be told: the rows are too few, or were saved again as CSV or as text. These exports held such values.",
    "未能识别标记：行数太少，或已被另存为 CSV、纯文本。以下导出包含这些值，但不足以认定来源。",
)
UNKNOWN_HASH = Words(
    "No export's file has this SHA-256. Send the file itself.",
    "没有哪次导出的文件具有该 SHA-256，请提交文件本身。",
)
ONE_LINE = Words(
    "If this is a trace code or a hash, check it: a code has 12 characters, and a SHA-256 has 64.",
    "如果这是追踪码或哈希值，请再核对：追踪码为 12 位，SHA-256 为 64 位。",
)
NO_MATCH = Words(
    "Nothing ties this to an export. Rows are traced by their identifying column, as a table of CSV or XLSX.",
    "未发现与任何导出相关的证据。数据须保留其标识列才能追溯。",
)

SAME_HASH = Words(
    "The SHA-256 is this export's, which no other file has by chance.",
    "SHA-256 与该次导出一致，不会是巧合。",
)
CODE = Words("The trace code {code} is this export's.", "追踪码 {code} 属于该次导出。")
ROUNDED = Words(
    "Some numbers read like 8.99E+19. A spreadsheet has rounded them; if they were the ids, those are lost.",
    "部分数字形如 8.99E+19，已被表格软件舍入；若它们是标识列，则已无法追溯。",
)
