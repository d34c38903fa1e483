"""Ready-made identities, for a system that keeps its own login. docs/accounts.md explains each."""

from exportgate.hosts.accounts_file import AccountsFile
from exportgate.hosts.hosted import Hosted, Who
from exportgate.hosts.ruoyi import RuoYi
from exportgate.hosts.signed_tokens import Jwt
from exportgate.hosts.who_am_i import WhoAmI

__all__ = ["AccountsFile", "Hosted", "Jwt", "RuoYi", "Who", "WhoAmI"]
