"""JWT access tokens, checked against the issuer's published keys.

A token is valid until it expires, even after a logout.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Literal

import httpx2
import jwt

from exportgate.errors import SetupError
from exportgate.hosts.hosted import Who

_PUBLIC_KEY_ALGORITHMS = ("RS", "PS", "ES", "Ed")
_TIMEOUT_SECONDS = 5
_CLOCK_SKEW_SECONDS = 30
# The firewalls before some issuers refuse the default, `Python-urllib`.
_HEADERS = {"User-Agent": "exportgate", "Accept": "application/json"}


@dataclass(frozen=True)
class Jwt:
    """A login for `Hosted`. `id` and `tenant` are the names of claims.

    Without `jwks_url`, it is taken from the issuer's OpenID Connect configuration.

    An ID token may look exactly like an access token. If `audience` is also a client's id, give a
    `scope` that tokens must have, since ID tokens have none.
    """

    issuer: str
    _: KW_ONLY
    audience: str
    jwks_url: str | None = None
    algorithms: Sequence[str] = ("RS256", "PS256", "ES256", "EdDSA")
    id: str = "sub"
    tenant: str | None = None
    scope: str | None = None
    allow_id_tokens: bool = False

    def __post_init__(self) -> None:
        if not (self.issuer and self.audience):
            raise SetupError(
                "Jwt needs an issuer and an audience, or it would take tokens meant for others."
            )
        all_public = all(name.startswith(_PUBLIC_KEY_ALGORITHMS) for name in self.algorithms or ())
        if not self.algorithms or not all_public:
            raise SetupError("Jwt takes a list of public-key algorithms, such as ['RS256'].")
        if self.scope is not None and str(self.scope).split() != [self.scope]:
            raise SetupError("Jwt's scope is the name of one scope, such as 'exports'.")

    def __call__(self, token: str) -> Who | None:
        try:
            header = jwt.get_unverified_header(token)
        except jwt.InvalidTokenError:
            return None
        # Outside the `try`: a failure of the issuer must not look like an invalid token.
        published = self._signing_keys()
        key_id = header.get("kid")
        try:
            if len(published) == 1 and None in (key_id, published[0].key_id):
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
        if not self._is_for_access(header, claims):
            return None
        return Who.found_in(claims, self.id, self.tenant)

    def check(self) -> None:
        self._signing_keys()

    def _is_for_access(self, header: Mapping[str, Any], claims: Mapping[str, Any]) -> bool:
        if self.scope and self.scope not in _scopes(claims):
            return False
        kind = _kind_of(header, claims)
        return kind == "access" or (kind == "id" and self.allow_id_tokens is True)

    def _signing_keys(self) -> list[jwt.PyJWK]:
        """Unlike the client's own list, this includes a key that has no id."""
        keys = [key for key in self._keys.get_jwk_set() if key.public_key_use in ("sig", None)]
        if not keys:
            raise SetupError(f"{self._keys.uri} has no key for signatures.")
        if len(keys) > 1 and not any(key.key_id for key in keys):
            raise SetupError(f"{self._keys.uri} has several keys, and no `kid` to tell them apart.")
        return keys

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        url = self.jwks_url or self._discover()
        return jwt.PyJWKClient(url, headers=_HEADERS, timeout=_TIMEOUT_SECONDS)

    def _discover(self) -> str:
        url = f"{self.issuer.rstrip('/')}/.well-known/openid-configuration"
        answer = httpx2.get(url, headers=_HEADERS, timeout=_TIMEOUT_SECONDS)
        configuration = answer.raise_for_status().json()
        if configuration["issuer"] != self.issuer:
            raise LookupError(
                f"{url} is of the issuer {configuration['issuer']!r}, not of {self.issuer!r}."
            )
        return str(configuration["jwks_uri"])


def _kind_of(
    header: Mapping[str, Any], claims: Mapping[str, Any]
) -> Literal["access", "id", "other"]:
    """Tell apart the kinds of token that an issuer signs with the same key.

    Many issuers do not mark access tokens, so one with no sign of another kind counts as one.
    """
    media_type = str(header.get("typ", "")).lower().removeprefix("application/")
    # Cognito names the kind in the claim `token_use`, and Keycloak in the claim `typ`.
    named = str(claims.get("token_use") or claims.get("typ") or "").lower()
    if "events" in claims or named in ("logout", "refresh", "offline"):
        return "other"
    if media_type == "at+jwt":
        return "access"
    if named == "id" or media_type == "id_token+jwt":
        return "id"
    if media_type.endswith("+jwt"):
        return "other"
    if "at_hash" in claims or "c_hash" in claims:
        return "id"
    # Some issuers copy the login's nonce into access tokens too.
    is_marked_as_access = named in ("access", "bearer") or _scopes(claims)
    if "nonce" in claims and not is_marked_as_access:
        return "id"
    return "access"


def _scopes(claims: Mapping[str, Any]) -> list[object]:
    scopes = claims.get("scope") or claims.get("scp")
    if isinstance(scopes, str):
        return list(scopes.split())
    return scopes if isinstance(scopes, list) else []
