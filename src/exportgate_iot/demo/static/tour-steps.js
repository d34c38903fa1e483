/** The steps of the demo's tour. */

/** @param {(en: string, zh: string) => string} t */
export const tourSteps = (t) => [
  {
    login: "role_admin",
    page: "roles",
    title: t("Grant fields", "授予字段"),
    text: t(
      "Choose the role 新员工. Under 物联网卡, tick ICCID and a few more fields, and save. " +
        "The mark that step 5 finds rests on the ICCID.",
      "选择角色“新员工”，在“物联网卡”下勾选 ICCID 和另外几个字段并保存。" +
        "第 5 步要找的标记依托于 ICCID。",
    ),
  },
  {
    login: "newcomer",
    page: "list-iot_card",
    title: t("Export", "发起导出"),
    text: t(
      "Export every card, as Excel. The file has just those fields, " +
        "and over 5,000 rows need your password and an approval.",
      "以 Excel 格式导出全部卡。文件只含刚授予的字段；超过 5,000 行时需要验证密码并提交审批。",
    ),
  },
  {
    login: "security",
    page: "approvals",
    title: t("Approve", "审批"),
    text: t(
      "Find the request of 示例·新员工, see what it asks for, and approve it.",
      "找到“示例·新员工”的申请，核对内容后通过。",
    ),
  },
  {
    login: "newcomer",
    page: "exports",
    title: t("Download", "下载"),
    text: t(
      "Download the file. Then sort it, delete all but ten rows, and save it as .xlsx with all " +
        "its columns. A file lasts 30 minutes. If it has expired, click Rerun, and do step 3 " +
        "again if it asks for approval.",
      "下载文件。不妨排个序、只留十行，保留所有列，再保存为 .xlsx。" +
        "文件保留 30 分钟；如已过期，请点“重新导出”，若需审批则再做一次第 3 步。",
    ),
  },
  {
    login: "security",
    page: "trace",
    title: t("Trace the leak", "泄露溯源"),
    text: t(
      "Drop that file in, and read which export it came from. " +
        "Saved as CSV or without the ICCID it has lost its mark, and gives candidates at best.",
      "把改过的文件拖进来，看它出自哪次导出。" +
        "若另存为 CSV 或去掉了 ICCID，标记会丢失，最多只能给出候选。",
    ),
  },
  {
    login: "security",
    page: "audit",
    title: t("Read the record", "查看审计"),
    text: t(
      "Open the newest “Downloaded” event, and then its Timeline: that export's whole story.",
      "点开最新的一条“下载文件”事件，再点“时间线”，查看那次导出的完整经过。",
    ),
  },
  {
    login: "agent",
    page: "list-refund",
    column: "退款凭证",
    title: t("See it as an agent", "代理视角"),
    text: t(
      "Only its own shops' rows, and 审批记录 and 审批附件 are empty. The table opens at its " +
        "right end: click a file under 退款凭证 to download that voucher.",
      "只有本店及下级的数据，“审批记录”和“审批附件”为空。" +
        "表格会滚动到最右侧：点击“退款凭证”下的文件即可下载凭证。",
    ),
  },
  {
    login: "agent",
    page: "list-demo_receiver",
    title: t("Masks and encryption", "脱敏与加密"),
    text: t(
      "Names and phones are masked, in the file too. Export with “Without masks” ticked, " +
        "approve it as in step 3, and come back here. The file is under Exports, encrypted, " +
        "and its password is in your Inbox.",
      "姓名和电话在列表和文件中都已脱敏。导出时勾选“导出明文”，按第 3 步的方法审批后再回到这一步。" +
        "加密的文件在“导出”页，密码在收件箱。",
    ),
  },
  {
    login: "ops",
    page: "schedules/new",
    title: t("Ask for a schedule", "申请定时导出"),
    text: t(
      "Choose 订单, and “last 30 days” for both ends of 下单日期. Send it every day to " +
        "“Sample partner's folder”, give a reason, and confirm with your password.",
      "选择“订单”，下单日期的起止都选“过去 30 天”。设为每天发送到“示例合作方的文件夹”，" +
        "填写理由，再用密码确认。",
    ),
  },
  {
    login: "security",
    page: "approvals",
    title: t("Allow the schedule", "批准定时导出"),
    text: t(
      "Find the schedule of 示例·运营专员. One approval covers all its runs, so read when it " +
        "runs, where its files go and until when. Then approve it.",
      "找到“示例·运营专员”的定时导出。一次审批涵盖之后的每次运行，" +
        "请核对运行时间、投递位置和有效期后通过。",
    ),
  },
  {
    login: "ops",
    page: "schedules",
    title: t("See it delivered", "查看投递"),
    text: t(
      "It now runs by itself. To see that at once, click “Run now” and wait for “Delivered”. " +
        "The file is then under “Partner's folder”.",
      "它现在会自动运行。想马上看到效果，请点“立即运行”，等状态变为“已投递”，" +
        "文件就会出现在“合作方文件夹”页。",
    ),
  },
];
