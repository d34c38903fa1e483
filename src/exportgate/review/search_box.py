"""The one search box: working out what a typed text can stand for."""

import ipaddress
import re
from contextlib import suppress

import sqlalchemy as sa

from exportgate.audit.actors import Appearance, appearances
from exportgate.audit.search import Match, matches_of_hash
from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.marks import trace_code
from exportgate.tasks.tables import marks_table, task_table

_MOST_ACCOUNTS = 200
_MOST_ACCOUNTS_AT_AN_ADDRESS = 10_000


def matches_for(connection: sa.Connection, tenant: str, typed: str) -> list[Match]:
    """An event is found if it fits any of these. An id or a login may look like anything."""
    text = " ".join(typed.split())
    matches = _of_accounts(connection, tenant, text)
    matches += _of_address(connection, tenant, text)
    matches += _of_trace_code(connection, tenant, text)
    if re.fullmatch("[0-9a-fA-F]{32}", text):
        matches += [Match({"task_id": text.lower()}), Match({"trace_id": text.lower()})]
    # `sha256sum` prints the file's name after the hash.
    file_hash = re.fullmatch(r"(?i)(?:sha-?256\W*)?([0-9a-f]{64})(?: .*)?", text)
    if file_hash:
        matches += matches_of_hash(file_hash[1].lower())
    return matches


def _of_accounts(connection: sa.Connection, tenant: str, text: str) -> list[Match]:
    """By id, by login, or by a part of the name. The console shows an account as "Name (id)"."""
    as_shown = re.fullmatch(r".+ \((.+)\)", text)
    account_ids = {text, as_shown[1]} if as_shown else {text}
    found = appearances(connection, tenant, "login", text, is_part=False, limit=_MOST_ACCOUNTS)
    # A short number is an id. As part of a name it would find many others.
    is_part = not text.isdigit()
    found += appearances(
        connection, tenant, "name", text, is_part=is_part, limit=_MOST_ACCOUNTS + 1
    )
    if len(found) > _MOST_ACCOUNTS:
        raise problems.INVALID_REQUEST(faults=Message("request.too_many_names"))
    account_ids |= {one.account_id for one in found if one.account_id}
    operators = [_within(one, "account_name") for one in found if one.account_id is None]
    return [Match({"account_id": account_id}) for account_id in sorted(account_ids)] + operators


def _of_address(connection: sa.Connection, tenant: str, text: str) -> list[Match]:
    with suppress(ValueError):
        address = str(ipaddress.ip_address(text.strip("[]")))
        limit = _MOST_ACCOUNTS_AT_AN_ADDRESS
        found = appearances(connection, tenant, "ip", address, is_part=False, limit=limit)
        if len(found) > _MOST_ACCOUNTS:  # It is a proxy or an office, so most events have it.
            return [Match({}, in_text=("ip", address))]
        return [_within(one, "ip") for one in found]
    return []


def _of_trace_code(connection: sa.Connection, tenant: str, text: str) -> list[Match]:
    codes = trace_code.as_typed(re.sub(r"(?i)^(trace|追踪码)\W*", "", text))
    if not codes:
        return []
    marks = marks_table.c
    tasks = sa.select(marks.task_id).join(task_table, task_table.c.id == marks.task_id)
    task_ids = connection.scalars(
        tasks.where(marks.trace_code.in_(codes), task_table.c.tenant == tenant)
    )
    return [Match({"task_id": task_id}) for task_id in task_ids]


def _within(appearance: Appearance, member: str) -> Match:
    return Match(
        {"account_id": appearance.account_id},
        in_text=(member, appearance.term),
        between=(appearance.first_seq, appearance.last_seq),
    )
