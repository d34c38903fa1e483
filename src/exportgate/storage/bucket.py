"""A private S3 bucket. boto3 finds the credentials and the region in its usual places."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import boto3
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from urllib3.exceptions import HTTPError

from exportgate.errors import SetupError
from exportgate.settings import Settings
from exportgate.storage.base import Storage, as_attachment, checked, reporting

# One PUT can hold 5 GB, and leaves nothing behind if its worker dies. A multipart upload would
# leave its parts, so we use it only for larger files.
LARGEST_PUT = 4 << 30
_PROBE = "probe"
_PROBE_TEXT = (
    b"exportgate checks with this that the store takes files, and gives them to no stranger.\n"
)
_TIMEOUT_SECONDS = 5
# Set when a file is stored. Aliyun OSS refuses a presigned URL that asks for a type.
_CONTENT_TYPE = {"ContentType": "application/octet-stream"}
# These need the bucket's name in the host. Aliyun OSS takes no other form. For AWS, boto3 would
# otherwise presign for the global host, which the regions opened after March 2019 refuse.
_VIRTUAL_HOSTS = re.compile(r"s3\.[a-z0-9-]+\.amazonaws\.com|.+\.aliyuncs\.com")


class Bucket(Storage):
    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings.data_dir)
        self._url = url
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._settings = settings
        try:
            self._session = boto3.Session(region_name=_region())
            self._client = self._connect(settings.s3_endpoint, settings.s3_signature)
        except BotoCoreError as error:
            raise SetupError(f"The AWS settings are wrong: {error}") from None
        public_endpoint = settings.s3_public_endpoint or settings.s3_endpoint
        self._presigner = self._connect(public_endpoint, settings.s3_signature)
        self._anonymous_client = self._connect(settings.s3_endpoint, UNSIGNED)

    @contextmanager
    def writing(self, key: str, *, durable: bool = True) -> Iterator[io.BufferedIOBase]:
        """Write to the local disk and then upload, since a zip file's headers are written last."""
        with _reporting(), self.scratch() as draft:
            yield draft
            size = draft.seek(0, io.SEEK_END)
            draft.seek(0)
            if size <= LARGEST_PUT:
                self._client.put_object(**self._location(key), Body=draft, **_CONTENT_TYPE)
            else:
                one_by_one = TransferConfig(use_threads=False)
                self._client.upload_fileobj(
                    draft, **self._location(key), ExtraArgs=dict(_CONTENT_TYPE), Config=one_by_one
                )

    def open(self, key: str, start: int = 0) -> io.BufferedIOBase:
        request = self._location(key)
        if start:
            request["Range"] = f"bytes={start}-"
        with _reporting(), _ignoring(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE):
            response = self._client.get_object(**request)
            return io.BufferedReader(_Stream(response["Body"]))
        return io.BytesIO()  # `start` is at or past the end of the file.

    def size(self, key: str) -> int | None:
        with _reporting(), _ignoring(HTTPStatus.NOT_FOUND):
            response = self._client.head_object(**self._location(key))
            return int(response["ContentLength"])
        return None

    def keys(self, folder: str) -> list[str]:
        listing = self._client.get_paginator("list_objects_v2")
        prefix = f"{self._prefix}{checked(folder)}/"
        keys = []
        with _reporting():
            for page in listing.paginate(Bucket=self._bucket, Prefix=prefix):
                for entry in page.get("Contents", ()):
                    keys.append(entry["Key"].removeprefix(self._prefix))
        return keys

    def delete(self, key: str) -> None:
        with _reporting(), _ignoring(HTTPStatus.NOT_FOUND):
            self._client.delete_object(**self._location(key))

    def clear(self, folder: str, keep: str | None = None) -> None:
        """One request for each key, since stores want different checksums on a bulk delete."""
        with _reporting():
            for key in self.keys(folder):
                if key != keep:
                    self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def address(self, key: str, file_name: str, lifetime: timedelta) -> str:
        request = self._location(key) | {"ResponseContentDisposition": as_attachment(file_name)}
        seconds = round(lifetime.total_seconds())
        with _reporting():
            return str(self._presigner.generate_presigned_url("get_object", request, seconds))

    def check(self) -> None:
        with self.writing(_PROBE) as probe:
            probe.write(_PROBE_TEXT)
        # A private bucket refuses this read, which has no credentials.
        with _reporting(), suppress(ClientError):
            self._anonymous_client.get_object(**self._location(_PROBE))["Body"].close()
            raise SetupError(f"Anyone can read the files in {self._url}. Make the bucket private.")

    def check_address(self) -> None:
        import httpx2  # Slow to import, and workers do not need it.

        url = self.address(_PROBE, _PROBE, timedelta(minutes=1))
        host = urlsplit(url).netloc  # The rest of the URL is a credential.
        try:
            response = httpx2.get(url, timeout=_TIMEOUT_SECONDS)
        except httpx2.TransportError as error:
            raise ConnectionError(f"{host} cannot be reached from here: {error}") from None
        if response.status_code != HTTPStatus.OK:
            code = re.search(r"<Code>(\w+)</Code>", response.text)
            reason = code[1] if code else response.reason_phrase
            fault = f"refuses a presigned URL with {response.status_code} {reason}"
        elif response.content != _PROBE_TEXT:
            fault = "answers a presigned URL with something other than the file"
        elif not response.headers.get("Content-Disposition", "").startswith("attachment"):
            fault = "does not serve a presigned URL as a download"
        else:
            return
        raise SetupError(
            f"{host} {fault}. Check AWS_REGION, EXPORTGATE_S3_PUBLIC_ENDPOINT, "
            "EXPORTGATE_S3_ADDRESSING and EXPORTGATE_S3_SIGNATURE."
        )

    def _connect(self, endpoint: object, signature: object) -> Any:
        config = Config(
            signature_version=signature,
            connect_timeout=_TIMEOUT_SECONDS,
            read_timeout=6 * _TIMEOUT_SECONDS,
            max_pool_connections=50,
        )
        return new_client(self._session, endpoint, self._settings.s3_addressing, config)

    def _location(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + checked(key)}


def new_client(session: Any, endpoint: object, addressing: str, config: Any) -> Any:
    """An S3 client with `config`, and with the settings that stores other than AWS need."""
    for_any_store = Config(
        s3={"addressing_style": addressing},
        # By default boto3 adds a trailer that several stores reject.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        retries={"mode": "standard", "total_max_attempts": 2},
    )
    endpoint_url = str(endpoint) if endpoint else None
    client = session.client("s3", endpoint_url=endpoint_url, config=for_any_store.merge(config))
    # Only a client knows its host, since AWS's own settings may name it.
    host = urlsplit(client.meta.endpoint_url).hostname
    if addressing == "auto" and _VIRTUAL_HOSTS.fullmatch(host):
        return new_client(session, endpoint, "virtual", config)
    return client


class _Stream(io.RawIOBase):
    """An object's body. boto3 raises if it ends before its stated length."""

    def __init__(self, body: Any) -> None:
        self._body = body

    def readable(self) -> bool:
        return True

    def readall(self) -> bytes:
        with _reporting():
            return bytes(self._body.read())

    def readinto(self, buffer: Any) -> int:
        with _reporting():
            data = self._body.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._body.close()
        super().close()


def _region() -> str | None:
    """boto3 reads only the first variable. Many platforms set only the second."""
    return os.environ.get("AWS_DEFAULT_REGION") or os.environ.get("AWS_REGION") or None


@contextmanager
def _ignoring(status: HTTPStatus) -> Iterator[None]:
    """Leave the block without an error if the store answers with this status."""
    try:
        yield
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] != status:
            raise


def _reporting() -> AbstractContextManager[None]:
    return reporting(OSError, Boto3Error, BotoCoreError, ClientError, HTTPError)
