/** The warnings of /healthz in the reader's language. The API gives them as "<part>: <fault>". */

import { text } from "./words.js";

const CODES_BY_PHRASE = new Map([
  ["audit checkpoints", "console.health.audit_checkpoints"],
  ["audit check", "console.health.audit_check"],
  ["audit index", "console.health.audit_index"],
  ["audit file", "console.health.audit_file"],
  ["audit log", "console.health.audit_log"],
  ["audit sink", "console.health.audit_sink"],
  ["broker", "console.health.broker"],
  ["business database", "console.health.business_database"],
  ["counters", "console.health.counters"],
  ["expired grants", "console.health.expired_grants"],
  ["file passwords", "console.health.file_passwords"],
  ["intake", "console.health.intake"],
  ["ledger index", "console.health.ledger_index"],
  ["messages by email", "console.health.messages_by_email"],
  ["messages by sms", "console.health.messages_by_sms"],
  ["proxies", "console.health.proxies"],
  ["schedules", "console.health.schedules"],
  ["signals", "console.health.signals"],
  ["state database", "console.health.state_database"],
  ["storage", "console.health.storage"],
  ["sweep", "console.health.sweep"],
  ["time stamps", "console.health.time_stamps"],
  ["workers", "console.health.workers"],

  ["failing", "console.health.failing"],
  ["none is alive", "console.health.no_worker"],
  ["none takes the read queue", "console.health.no_read_worker"],
  ["none takes the render queue", "console.health.no_render_worker"],
  ["not answering", "console.health.not_answering"],
  ["paused", "console.health.paused"],
  ["tampered with", "console.health.tampered"],
]);

/** @param {string} warning */
export function describeWarning(warning) {
  const match = warning.match(/^(.*): (.*)$/);
  if (!match) return warning;
  const [, part, fault] = match;
  return text("console.health.warning", { part: translate(part), fault: translate(fault) });
}

/**
 * A phrase that is not known stays as it is. It may be the name of a host's own `Chore`.
 * @param {string} phrase
 */
function translate(phrase) {
  const code = CODES_BY_PHRASE.get(phrase);
  if (code) return text(code);
  const scene = phrase.match(/^business database of (.+)$/)?.[1];
  if (scene) return text("console.health.business_database_of", { scene });
  const number = phrase.match(/^deliveries (\d+)$/)?.[1];
  if (number) return text("console.health.deliveries", { number });
  return phrase;
}
