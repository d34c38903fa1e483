"""What the messages say."""

from dataclasses import dataclass

from exportgate.errors import Words


@dataclass(frozen=True)
class Template:
    subject: Words
    body: Words

    def __call__(self, **facts: object) -> "Template":
        """Each fact is kept to one line, so that someone's text cannot pass for a line of ours."""

        def flat(fact: object) -> object:
            if isinstance(fact, Words):
                return Words(" ".join(fact.en.split()), " ".join(fact.zh.split()))
            return " ".join(fact.split()) if isinstance(fact, str) else fact

        facts = {name: flat(fact) for name, fact in facts.items()}
        return Template(self.subject.format(**facts), self.body.format(**facts))


CODE = Template(
    Words("Your export code", "导出验证码"),
    Words(
        "{code} confirms your export of {scene}. It is valid for 60 seconds. If you did not ask for it, tell security.",
        "验证码 {code}，用于确认导出“{scene}”，60 秒内有效。如非本人操作，请联系安全管理员。",
    ),
)
PASSWORD = Template(
    Words("The password of your export", "导出文件密码"),
    Words(
        "The password of {file_name} is {password}\nDo not pass it on together with the file.",
        "文件 {file_name} 的密码为 {password}\n请勿将密码与文件一同转发。",
    ),
)
APPROVAL_WANTED = Template(
    Words("An export by {name} awaits approval", "{name} 的导出申请待审批"),
    Words(
        "Task {task_id}: {name} asks for {rows:,} rows of {scene}. Decide within 24 hours.\n"
        "Why it needs approval: {why}\nTheir reason: {reason}",
        "任务 {task_id}：{name} 申请导出“{scene}”{rows:,} 行，请在 24 小时内处理。\n"
        "需要审批的原因：{why}\n申请理由：{reason}",
    ),
)
APPROVED = Template(
    Words("Your export was approved", "导出申请已通过"),
    Words(
        "{name} approved {file_name}.\nComment: {comment}",
        "{name} 已通过 {file_name} 的导出申请。\n意见：{comment}",
    ),
)
REJECTED = Template(
    Words("Your export was rejected", "导出申请被驳回"),
    Words(
        "{name} rejected {file_name}.\nComment: {comment}",
        "{name} 已驳回 {file_name} 的导出申请。\n意见：{comment}",
    ),
)
LAPSED = Template(
    Words("Your export request has lapsed", "导出申请已失效"),
    Words(
        "Nobody decided on {file_name} within 24 hours. You can rerun it.",
        "{file_name} 的导出申请 24 小时内无人审批，已失效，可重新发起。",
    ),
)
COMPLETED = Template(
    Words("Your export is ready", "导出已完成"),
    Words(
        "{file_name} has {rows:,} rows. Download it within {minutes:g} minutes; then it is deleted.",
        "{file_name} 共 {rows:,} 行，请在 {minutes:g} 分钟内下载，逾期将被删除。",
    ),
)
COMPLETED_WITH_FEWER_ROWS = Template(
    Words(
        "Your export is ready, with far fewer rows than were approved",
        "导出已完成，但行数远少于审批时的行数",
    ),
    Words(
        "{file_name} has {rows:,} rows, but {approved_rows:,} were approved. The data changed before it was read.\n"
        "Download it within {minutes:g} minutes; then it is deleted.",
        "{file_name} 共 {rows:,} 行，而审批时为 {approved_rows:,} 行，数据在读取前已发生变化。\n"
        "请在 {minutes:g} 分钟内下载，逾期将被删除。",
    ),
)
ALERT = Template(
    Words("Export alert about {name}", "导出风险告警：{name}"),
    Words(
        "{what}\nAccount: {name} ({account_id})\nTrace id: {trace_id}",
        "{what}\n账号：{name}（{account_id}）\n追踪号：{trace_id}",
    ),
)
