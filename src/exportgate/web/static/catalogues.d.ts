/** web/pages.py builds `catalogues.js` from i18n/locales. Each code has its text's plural forms. */
declare const catalogues: Record<"en" | "zh", Record<string, string[]>>;
export default catalogues;
