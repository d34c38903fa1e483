"""What a request brings to show whose it is, and how that is kept in one token."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

# No bearer token starts like this, since a header cannot hold a line break.
_PACKED = "\n"


@dataclass(frozen=True, kw_only=True, repr=False)
class Credentials:
    """`cookies` and `headers` hold only those that the identity names."""

    bearer: str | None = None
    cookies: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, token: str) -> "Credentials":
        """Unpack the token that `Identity.authenticate` is given."""
        if not token.startswith(_PACKED):
            return cls(bearer=token)
        bearer, cookies, headers = json.loads(token)
        return cls(bearer=bearer, cookies=cookies, headers=headers)

    @property
    def token(self) -> str | None:
        """A bearer token that comes alone stays as it is."""
        if not (self.bearer or self.cookies):
            return None
        if not (self.cookies or self.headers):
            return self.bearer
        return _PACKED + json.dumps([self.bearer, dict(self.cookies), dict(self.headers)])
