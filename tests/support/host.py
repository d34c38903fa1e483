"""A fake clock and a fake admin system.

Applications that run in other processes import this module, so it must import no test tool.
"""

from datetime import UTC, datetime, timedelta

from exportgate import ALL, Account, Identity, Permission, Role

PASSWORD = "sample-password"


class Clock:
    def __init__(self, now=datetime(2026, 3, 1, 4, 0, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


class Host(Identity):
    """The admin system that owns the accounts.

    A token is an account's login. A suffix after a slash makes another token of the same account.
    """

    def __init__(self):
        self.accounts = {"admin": Account("1", "Sample Admin", super_admin=True)}
        self.scopes = {"1": ALL}
        self.managers = {}
        security = [one for one in Permission if one != Permission.MANAGE_GRANTS]
        self.add("security", permissions=security, email="security@example.com")
        self.roles = [Role("sales", "Sales"), Role("support", "Support")]

    def add(self, login, scope=ALL, **facts):
        account = Account(facts.pop("id", login), f"Sample {login}", **facts)
        self.accounts[login] = account
        self.scopes[account.id] = scope

    def authenticate(self, token):
        return self.accounts.get(token.partition("/")[0])

    def account(self, account_id, tenant):
        for account in self.accounts.values():
            if account.id == account_id and account.tenant == tenant:
                return account
        return None

    def holders(self, permission, tenant):
        accounts = self.accounts.values()
        return [one for one in accounts if one.can(permission) and one.tenant == tenant]

    def manager_of(self, account):
        return self.accounts.get(self.managers.get(account.id))

    def check_password(self, caller, password):
        return password == PASSWORD

    def scope(self, account, scene):
        return self.scopes[account.id]

    def manageable_roles(self, account):
        return self.roles
