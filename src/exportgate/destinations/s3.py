"""The steps of a delivery to a bucket, where an object appears only when its upload completes."""

import base64
import hashlib
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import boto3
import urllib3
from botocore import exceptions
from botocore.config import Config
from botocore.exceptions import ClientError

from exportgate.destinations import draft_names, faults
from exportgate.destinations.connection import Connection, Draft
from exportgate.destinations.faults import FaultError
from exportgate.i18n import Message
from exportgate.storage.bucket import new_client

_PART_BYTES = 8 << 20
_MAX_PARTS = 10_000
_CONTENT_TYPE = "application/octet-stream"

_CAUSES_BY_CODE = {
    "InvalidAccessKeyId": faults.LOGIN_REFUSED,
    "SignatureDoesNotMatch": faults.LOGIN_REFUSED,
    "ExpiredToken": faults.LOGIN_REFUSED,
    "InvalidToken": faults.LOGIN_REFUSED,
    "NoSuchBucket": faults.NO_SUCH_BUCKET,
    "NoSuchUpload": faults.DRAFT_REMOVED,
    "AuthorizationHeaderMalformed": faults.WRONG_REGION,
    "IllegalLocationConstraintException": faults.WRONG_REGION,
    "PermanentRedirect": faults.WRONG_REGION,
    "QuotaExceeded": faults.DISK_FULL,
    "XMinioAdminBucketQuotaExceeded": faults.DISK_FULL,
}
_CAUSES_BY_STATUS: dict[int, Message] = {
    HTTPStatus.UNAUTHORIZED: faults.LOGIN_REFUSED,
    HTTPStatus.FORBIDDEN: faults.NO_PERMISSION,
    HTTPStatus.PRECONDITION_FAILED: faults.NAME_TAKEN,
    HTTPStatus.INSUFFICIENT_STORAGE: faults.DISK_FULL,
}
# The first that matches counts.
_CAUSES_BY_CLASS = {
    exceptions.SSLError: faults.CERTIFICATE_UNTRUSTED,
    exceptions.ConnectionError: faults.UNREACHABLE,
    exceptions.ReadTimeoutError: faults.TIMED_OUT,
    exceptions.HTTPClientError: faults.CONNECTION_LOST,
    urllib3.exceptions.HTTPError: faults.CONNECTION_LOST,
    exceptions.NoCredentialsError: faults.LOGIN_REFUSED,
    exceptions.PartialCredentialsError: faults.LOGIN_REFUSED,
}


@dataclass(frozen=True)
class Login:
    endpoint: str | None
    region: str
    access_key: str | None = field(repr=False)
    secret_key: str | None = field(repr=False)
    addressing: str
    signature: str
    timeout: float


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except FaultError:
        raise
    # An endpoint that is not an S3 store makes boto3 raise errors of many classes.
    except Exception as error:
        raise FaultError(_cause_of(error)) from error


def _cause_of(error: Exception) -> Message:
    if isinstance(error, ClientError):
        by_status = _CAUSES_BY_STATUS.get(_status_of(error), faults.FAILED)
        return _CAUSES_BY_CODE.get(_code_of(error), by_status)
    for error_class, cause in _CAUSES_BY_CLASS.items():
        if isinstance(error, error_class):
            return cause
    return faults.FAILED


def _status_of(error: Any) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))


def _code_of(error: Any) -> str:
    return str(error.response.get("Error", {}).get("Code"))


@_reporting()
def open_client(login: Login) -> Any:
    session = boto3.Session(
        aws_access_key_id=login.access_key,
        aws_secret_access_key=login.secret_key,
        region_name=login.region,
    )
    config = Config(
        signature_version=login.signature,
        connect_timeout=login.timeout,
        read_timeout=login.timeout,
        ignore_configured_endpoint_urls=True,
    )
    return new_client(session, login.endpoint, login.addressing, config)


class S3Prefix(Connection):
    def __init__(self, client: Any, bucket: str, prefix: str) -> None:
        self._client = client
        self._bucket = bucket
        self._prefix = prefix

    @_reporting()
    def size_of(self, file_name: str) -> int | None:
        location = self._location(file_name)
        try:
            return self._head(location)
        except ClientError as error:
            if _status_of(error) >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise
        # The answer to a HEAD has no body. A listing either fails and tells why, or lets boto3
        # learn the bucket's real region.
        self._client.list_objects_v2(Bucket=self._bucket, Prefix=location["Key"], MaxKeys=1)
        return self._head(location)

    @_reporting()
    def new_draft(self, file_name: str, size: int) -> Draft:
        return _Upload(self._client, self._location(file_name), size)

    @_reporting()
    def withdraw(self, file_name: str, draft_id: str) -> bool:
        location = self._location(file_name)
        # Some stores also accept the abort of an upload that is complete, so we list them first.
        return draft_id in self._uploads(location) and _abort(self._client, location, draft_id)

    @_reporting()
    def discard_drafts(self, file_name: str) -> None:
        location = self._location(file_name)
        for upload_id in self._uploads(location):
            _abort(self._client, location, upload_id)

    @_reporting()
    def check(self) -> None:
        """An upload that is never completed needs the same right as one that is."""
        name = draft_names.new_name(draft_names.PROBE)
        self.size_of(name)
        draft = _Upload(self._client, self._location(name), size=1)
        try:
            draft.write(b"\n")
            draft.finish()
        except FaultError:
            with suppress(FaultError):
                draft.discard()
            raise
        draft.discard()
        self.discard_drafts(name)

    def _uploads(self, location: dict[str, str]) -> Iterator[str]:
        """The ids of the file's unfinished uploads."""
        listing = self._client.get_paginator("list_multipart_uploads")
        for page in listing.paginate(Bucket=self._bucket, Prefix=location["Key"]):
            for upload in page.get("Uploads", ()):
                if upload["Key"] == location["Key"]:
                    yield upload["UploadId"]

    def _head(self, location: dict[str, str]) -> int | None:
        try:
            return int(self._client.head_object(**location)["ContentLength"])
        except ClientError as error:
            if _status_of(error) != HTTPStatus.NOT_FOUND:
                raise
        return None

    def _location(self, file_name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + file_name}


class _Upload(Draft):
    """A multipart upload, also for a small file. It can be completed only once, unlike a PUT."""

    def __init__(self, client: Any, location: dict[str, str], size: int) -> None:
        self._client = client
        self._location = location
        self._part_bytes = max(_PART_BYTES, math.ceil(size / _MAX_PARTS))
        self._part = bytearray()
        self._parts: list[dict[str, object]] = []
        self._sent_bytes = 0
        started = client.create_multipart_upload(**location, ContentType=_CONTENT_TYPE)
        self.id = started["UploadId"]

    @_reporting()
    def write(self, data: bytes) -> None:
        # Every part but the last has the same size, since Cloudflare R2 takes no others.
        rest = memoryview(data)
        while rest:
            room = self._part_bytes - len(self._part)
            self._part += rest[:room]
            rest = rest[room:]
            if len(self._part) == self._part_bytes:
                self._send_part()

    @_reporting()
    def finish(self) -> int:
        """The store has checked each part against its MD5, so it holds what we sent."""
        if self._part or not self._parts:  # An empty file has one empty part.
            self._send_part()
        return self._sent_bytes

    @_reporting()
    def publish(self) -> None:
        _without_overwriting(
            self._client.complete_multipart_upload,
            **self._location,
            UploadId=self.id,
            MultipartUpload={"Parts": self._parts},
        )

    @_reporting()
    def discard(self) -> None:
        _abort(self._client, self._location, self.id)

    def _send_part(self) -> None:
        number = len(self._parts) + 1
        answer = self._client.upload_part(
            **self._location,
            UploadId=self.id,
            PartNumber=number,
            Body=self._part,
            ContentMD5=_md5_of(self._part),
        )
        self._parts.append({"PartNumber": number, "ETag": answer["ETag"]})
        self._sent_bytes += len(self._part)
        self._part.clear()


def _without_overwriting(call: Callable[..., object], **request: object) -> None:
    try:
        call(**request, IfNoneMatch="*")
    except ClientError as error:
        # Some stores do not know the condition. We have just seen that the name is free.
        if _code_of(error) != "NotImplemented":
            raise
        call(**request)


def _abort(client: Any, location: dict[str, str], upload_id: str) -> bool:
    """False if there was no such upload."""
    try:
        client.abort_multipart_upload(**location, UploadId=upload_id)
    except ClientError as error:
        if _code_of(error) != "NoSuchUpload":
            raise
        return False
    return True


def _md5_of(data: bytearray) -> str:
    return base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
