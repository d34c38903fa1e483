"""The accounts file that `init` writes: two sample accounts, with random passwords."""

import secrets
from collections.abc import Sequence

import tomlkit
from tomlkit.items import Table

from exportgate.cli.scaffold.columns import Column
from exportgate.cli.scaffold.drafts import Draft
from exportgate.identity import Permission


def sample_accounts(drafts: Sequence[Draft]) -> tomlkit.TOMLDocument:
    """Build the file. Every scope in it is "none", so nobody gets rows by accident."""
    admin = _account("Sample admin")
    admin["super_admin"] = True
    for draft in drafts:
        scope = tomlkit.string("none")
        scope.comment(_other_scopes(draft))
        admin.add(tomlkit.key(["scope", draft.name]), scope)

    officer = _account("Sample security officer")
    officer["permissions"] = [
        permission.value for permission in Permission if permission != Permission.MANAGE_GRANTS
    ]

    document = tomlkit.document()
    document.add(tomlkit.comment("Sample accounts, for a trial. A change holds at once."))
    document.add("admin", admin)
    document.add("security", officer)
    return document


def _account(name: str) -> Table:
    account = tomlkit.table()
    account["name"] = name
    account["password"] = secrets.token_hex(8)
    return account


def _other_scopes(draft: Draft) -> str:
    if not draft.dimensions:
        return 'or "all"'
    example = draft.keys[_example_dimension(draft)]
    return f'or "all", or {{ {example} = [1, 2] }}'


def _example_dimension(draft: Draft) -> Column:
    """Prefer a foreign key. Take the primary key last."""
    return min(draft.dimensions, key=lambda column: (column.primary_key, not column.foreign_keys))
