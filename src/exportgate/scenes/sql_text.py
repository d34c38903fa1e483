"""The little that we can tell from SQL text without parsing it.

The tests for sums and windows fail closed: when unsure, they say yes.
"""

import re

# The built-in aggregates of the three databases.
_AGGREGATE = (
    "count|sum|total|avg|min|max|median|mode|any_value|every"
    "|bool_and|bool_or|bit_and|bit_or|bit_xor|corr"
    r"|group_concat|aggregate_strings|xmlagg|\w+_agg"
    "|json_arrayagg|json_objectagg|json_group_array|json_group_object"
    r"|std|stddev\w*|variance|var_pop|var_samp|covar_\w+|regr_\w+|percentile\w*"
)
_AGGREGATE_CALL = re.compile(rf"\b({_AGGREGATE})\s*\(", re.IGNORECASE)
_WINDOW = re.compile(r"\)\s*(ignore nulls\s*|respect nulls\s*)?over\b", re.IGNORECASE)
_GROUPING = re.compile(r"\bgroup\s+by\b", re.IGNORECASE)
_TABLE_FUNCTION = re.compile(r"\b(?:from|join)\s+(?:lateral\s+)?([\w.\"]+)\s*\(", re.IGNORECASE)
_HARMLESS_TABLE_FUNCTION = re.compile(r"lateral|unnest|generate_series|jsonb?_\w+", re.IGNORECASE)
_SUBQUERY_START = re.compile(r"\(\s*(select|with)\b", re.IGNORECASE)
_BEFORE_A_TABLE = re.compile(r"(\b(from|join|as|lateral|union|all)|^)[\s(]*$", re.IGNORECASE)
# Quoted names come first in the pattern, so that a quote or a dash inside one starts nothing.
_NAME_STRING_OR_COMMENT = re.compile(r"""("[^"]*"|`[^`]*`)|'[^']*'|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_WORD = re.compile(r"\b[^\W\d]\w*")
_CONSTANTS = {"null", "true", "false"}


def code_of(sql: str) -> str:
    """Remove comments and string constants. The other functions here expect text without them."""
    return _NAME_STRING_OR_COMMENT.sub(lambda found: found[1] or " ", sql)


def words_in(sql: str) -> set[str]:
    """Return every word that may be the name of a column or a table, in lower case."""
    return {word.lower() for word in _WORD.findall(sql)} - _CONSTANTS


def is_aggregate_name(name: str) -> bool:
    return re.fullmatch(_AGGREGATE, name) is not None


def is_harmless_table_function(name: str) -> bool:
    """Whether the function is a built-in one that reads no table."""
    return _HARMLESS_TABLE_FUNCTION.fullmatch(name) is not None


def has_window(sql: str) -> bool:
    return _WINDOW.search(sql) is not None


def has_own_aggregate(sql: str) -> bool:
    """Whether an expression aggregates the rows of its own statement.

    An aggregate in a subquery or in a window does not count: it leaves those rows as they are.
    """
    outer = _without_subqueries(sql, keep_tables=False)
    return _AGGREGATE_CALL.search(outer) is not None and not has_window(sql)


def may_group(sql: str) -> bool:
    """Whether a row of this whole SELECT may be made of several rows."""
    if _GROUPING.search(sql) or _AGGREGATE_CALL.search(_without_subqueries(sql, keep_tables=True)):
        return True
    return not all(map(is_harmless_table_function, _TABLE_FUNCTION.findall(sql)))


def _without_subqueries(sql: str, keep_tables: bool) -> str:
    """Empty the brackets of each subquery. With `keep_tables`, keep those in a FROM or a WITH."""
    position = 0
    while found := _SUBQUERY_START.search(sql, position):
        position = found.start() + 1
        if keep_tables and _BEFORE_A_TABLE.search(sql[: found.start()]):
            continue
        end = _closing_bracket(sql, found.start())
        sql = sql[:position] + sql[end:]
    return sql


def _closing_bracket(sql: str, opening: int) -> int:
    depth = 0
    for position in range(opening, len(sql)):
        if sql[position] == "(":
            depth += 1
        elif sql[position] == ")":
            depth -= 1
        if depth == 0:
            return position
    return len(sql)
