/** Text, numbers and times in the page's language, which is that of its <html> element. */

export const language = () =>
  document.documentElement.lang.toLowerCase().startsWith("zh") ? "zh" : "en";

/** @param {string} en @param {string} zh */
export const t = (en, zh) => (language() === "zh" ? zh : en);

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} count */
export const rows = (count) =>
  t(`${number(count)} ${count === 1 ? "row" : "rows"}`, `${number(count)} 行`);

/** @type {string | undefined} */
let timeZone;

/** @param {string} zone The deployment's, so that pages agree with files. */
export function showTimesIn(zone) {
  timeZone = zone;
}

/** @param {string} instant */
export const time = (instant) => new Date(instant).toLocaleString("sv", { timeZone });

/** @param {string} instant */
export function timeLeft(instant) {
  const minutes = Math.max(1, Math.round((Date.parse(instant) - Date.now()) / 60_000));
  const hours = Math.round(minutes / 60);
  return minutes < 90
    ? t(`${minutes} min left`, `剩余 ${minutes} 分钟`)
    : t(`${hours} h left`, `剩余 ${hours} 小时`);
}

/** @param {string} status */
export function statusName(status) {
  /** @type {Record<string, string>} */
  const names = {
    awaiting_approval: t("Awaiting approval", "待审批"),
    pending: t("Queued", "排队中"),
    processing: t("Exporting", "导出中"),
    completed: t("Ready", "已完成"),
    failed: t("Failed", "失败"),
    cancelled: t("Cancelled", "已取消"),
    rejected: t("Rejected", "已驳回"),
    expired: t("Expired", "已过期"),
  };
  return names[status] ?? status;
}
