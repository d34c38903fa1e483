"""JWT access tokens, checked against the issuer's published keys. One is good until it expires, logged out or not."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import httpx2
import jwt

from exportgate.errors import SetupError
from exportgate.hosts.hosted import Who

_TIMEOUT_SECONDS = 5
_CLOCK_SKEW_SECONDS = 30


@dataclass(frozen=True)
class Jwt:
    """Without `jwks_url`, the issuer's OpenID Connect configuration names it. `id` and `tenant` are claims."""

    issuer: str
    _: KW_ONLY
    audience: str
    jwks_url: str | None = None
    algorithms: Sequence[str] = ("RS256", "PS256", "ES256", "EdDSA")
    id: str = "sub"
    tenant: str | None = None

    def __post_init__(self) -> None:
        if not (self.issuer and self.audience):
            raise SetupError(
                "Jwt needs an issuer and an audience, or it would take tokens meant for others."
            )
        if not self.algorithms or not all(
            name.startswith(("RS", "PS", "ES", "Ed")) for name in self.algorithms
        ):
            raise SetupError("Jwt takes a list of public-key algorithms, such as ['RS256'].")

    def __call__(self, token: str) -> Who | None:
        try:
            wanted = jwt.get_unverified_header(token).get("kid")
        except jwt.InvalidTokenError:
            return None
        published = (
            self._keys.get_signing_keys()
        )  # Outside the block: a fault of the issuer's is no wrong token.
        try:
            claims = jwt.decode(
                token,
                published[0]
                if wanted is None and len(published) == 1
                else self._keys.get_signing_key(str(wanted)),
                list(self.algorithms),
                {"require": ["exp", "iss", "aud"], "verify_sub": False},
                audience=self.audience,
                issuer=self.issuer,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.PyJWKClientConnectionError:
            raise
        except jwt.PyJWTError:
            return None
        return Who.found_in(claims, self.id, self.tenant)

    def check(self) -> None:
        self._keys.get_signing_keys()

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        return jwt.PyJWKClient(self.jwks_url or self._discover(), timeout=_TIMEOUT_SECONDS)

    def _discover(self) -> str:
        url = f"{self.issuer.rstrip('/')}/.well-known/openid-configuration"
        described = httpx2.get(url, timeout=_TIMEOUT_SECONDS).raise_for_status().json()
        if described["issuer"] != self.issuer:
            raise LookupError(
                f"{url} is of the issuer {described['issuer']!r}, not of {self.issuer!r}."
            )
        return str(described["jwks_uri"])
