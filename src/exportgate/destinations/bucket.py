"""The declaration of a prefix in an S3-compatible bucket."""

import re
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import Literal
from urllib.parse import urlsplit
from uuid import UUID

from exportgate.destinations.base import TIMEOUT_SECONDS, Destination, is_text
from exportgate.destinations.connection import Connection
from exportgate.errors import needing_extra
from exportgate.i18n import Label
from exportgate.storage import is_key

_URL = re.compile(r"s3://(?P<bucket>[A-Za-z0-9][A-Za-z0-9._-]{2,254})(/(?P<prefix>[^?#]*))?")
_REGION = re.compile(r"[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?")
_ENDPOINT = re.compile(
    r"https?://(([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.?)++|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w./-]*)?",
    re.ASCII | re.IGNORECASE,
)
_DEFAULT_REGION = "us-east-1"


class BucketDestination(Destination):
    """Only the declaration says where files go: AWS's variables for the endpoint do not count.

    Without `access_key`, boto3 finds the credentials in its usual places.
    """

    def __init__(
        self,
        name: str,
        url: str,
        *,
        endpoint: str | None = None,
        region: str = _DEFAULT_REGION,
        access_key: str | None = None,
        secret_key: str | None = None,
        addressing: Literal["auto", "path", "virtual"] = "auto",
        signature: Literal["s3v4", "s3"] = "s3v4",
        timeout: float = TIMEOUT_SECONDS,
        label: Label | None = None,
        scenes: Collection[str] | None = None,
        tenant: str | int | UUID | None = None,
    ) -> None:
        super().__init__(name, label=label, scenes=scenes, tenant=tenant)
        with needing_extra("s3", "A bucket destination"):
            from exportgate.destinations.s3 import Login

        self._bucket, self._prefix = self._checked_url(url)
        if not isinstance(region, str) or not _REGION.fullmatch(region):
            raise self._setup_error("`region` must be a region's name, such as 'eu-west-1'.")
        has_keys = access_key is not None or secret_key is not None
        if has_keys and not (_is_credential(access_key) and _is_credential(secret_key)):
            raise self._setup_error(
                "give both `access_key` and `secret_key`, each as ASCII text without spaces or "
                "line breaks. Or give neither, to use this machine's AWS credentials."
            )
        if addressing not in ("auto", "path", "virtual"):
            raise self._setup_error("`addressing` must be 'auto', 'path' or 'virtual'.")
        if signature not in ("s3v4", "s3"):
            raise self._setup_error("`signature` must be 's3v4' or 's3'.")
        self._login = Login(
            endpoint=self._checked_endpoint(endpoint),
            region=region,
            access_key=access_key,
            secret_key=secret_key,
            addressing=addressing,
            signature=signature,
            timeout=self._checked_timeout(timeout),
        )

    @property
    def address(self) -> str:
        url = f"s3://{self._bucket}/{self._prefix}".rstrip("/")
        if self._login.endpoint is None:
            return url
        return f"{url} ({self._login.endpoint})"

    def _identity(self) -> list[str]:
        # With the region, since AWS in China has other buckets of the same names.
        login = self._login
        return [self._bucket, self._prefix, login.endpoint or "", login.region]

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        from exportgate.destinations.s3 import S3Prefix, open_client

        with closing(open_client(self._login)) as client:
            yield S3Prefix(client, self._bucket, self._prefix)

    def _checked_url(self, url: str) -> tuple[str, str]:
        """The bucket, and the prefix with its final slash."""
        found = _URL.fullmatch(url) if is_text(url) else None
        if found:
            prefix = (found["prefix"] or "").strip("/")
            if not prefix:
                return found["bucket"], ""
            if is_key(prefix):
                return found["bucket"], f"{prefix}/"
        raise self._setup_error("`url` must be like s3://bucket/prefix, without credentials.")

    def _checked_endpoint(self, endpoint: str | None) -> str | None:
        if endpoint is None:
            return None
        if not _is_endpoint(endpoint):
            raise self._setup_error(
                "`endpoint` must be like https://s3.example.com, without credentials or a query."
            )
        return endpoint.rstrip("/")


def _is_credential(value: str | None) -> bool:
    return isinstance(value, str) and re.fullmatch(r"[!-~]+", value) is not None


def _is_endpoint(endpoint: object) -> bool:
    if not isinstance(endpoint, str) or not _ENDPOINT.fullmatch(endpoint):
        return False
    try:
        return urlsplit(endpoint).port != 0
    except ValueError:
        return False
