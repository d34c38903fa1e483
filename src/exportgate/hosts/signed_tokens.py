"""JWT access tokens, checked against the issuer's published keys.

A token is valid until it expires, even after a logout.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import httpx2
import jwt

from exportgate.errors import SetupError
from exportgate.hosts.hosted import Who

_PUBLIC_KEY_ALGORITHMS = ("RS", "PS", "ES", "Ed")
_TIMEOUT_SECONDS = 5
_CLOCK_SKEW_SECONDS = 30


@dataclass(frozen=True)
class Jwt:
    """A login for `Hosted`. `id` and `tenant` are the names of claims.

    Without `jwks_url`, it is taken from the issuer's OpenID Connect configuration.
    """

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
        all_public = all(name.startswith(_PUBLIC_KEY_ALGORITHMS) for name in self.algorithms or ())
        if not self.algorithms or not all_public:
            raise SetupError("Jwt takes a list of public-key algorithms, such as ['RS256'].")

    def __call__(self, token: str) -> Who | None:
        try:
            key_id = jwt.get_unverified_header(token).get("kid")
        except jwt.InvalidTokenError:
            return None
        # Outside the `try`: a failure of the issuer must not look like an invalid token.
        published = self._keys.get_signing_keys()
        try:
            if key_id is None and len(published) == 1:
                key = published[0]
            else:
                key = self._keys.get_signing_key(str(key_id))
            claims = jwt.decode(
                token,
                key,
                algorithms=list(self.algorithms),
                options={"require": ["exp", "iss", "aud"], "verify_sub": False},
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
        configuration = httpx2.get(url, timeout=_TIMEOUT_SECONDS).raise_for_status().json()
        if configuration["issuer"] != self.issuer:
            raise LookupError(
                f"{url} is of the issuer {configuration['issuer']!r}, not of {self.issuer!r}."
            )
        return str(configuration["jwks_uri"])
