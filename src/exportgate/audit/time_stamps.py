"""RFC 3161 time stamps, by which a third party confirms when a checkpoint existed.

They hold even against someone who has our own key.
"""

from base64 import b64decode, b64encode
from datetime import datetime
from types import ModuleType
from typing import Any

import httpx2
from cryptography import x509

from exportgate.audit.records import Checkpoint
from exportgate.errors import SetupError, needing_extra

_TIMEOUT_SECONDS = 3


def library() -> ModuleType:
    with needing_extra("timestamps", "A time stamp"):
        import asn1crypto  # noqa: F401
        import rfc3161_client
    return rfc3161_client


def request_stamp(url: str, checkpoint: Checkpoint) -> str:
    rfc3161 = library()
    request = rfc3161.TimestampRequestBuilder().data(checkpoint.message()).build()
    headers = {"Content-Type": "application/timestamp-query"}
    answer = httpx2.post(url, content=request.as_bytes(), headers=headers, timeout=_TIMEOUT_SECONDS)
    answer.raise_for_status()
    if _decode(answer.content).tst_info.nonce != request.nonce:
        raise ValueError("The authority stamped something else.")
    return b64encode(answer.content).decode()


def stamped_at(checkpoint: Checkpoint, certificates: bytes) -> datetime | None:
    """When the authority with these root certificates stamped the checkpoint, or None."""
    rfc3161 = library()
    try:
        roots = x509.load_pem_x509_certificates(certificates)
    except ValueError:
        raise SetupError("The time stamp authority's certificate must be a PEM file.") from None
    try:
        stamp = _decode(b64decode(checkpoint.time_stamp or ""))
        rfc3161.VerifierBuilder(roots=roots).build().verify_message(stamp, checkpoint.message())
    except (rfc3161.VerificationError, ValueError):
        return None
    seen: datetime = stamp.tst_info.gen_time
    return seen


def _decode(answer: bytes) -> Any:
    return library().decode_timestamp_response(_with_sorted_sets(answer))


def _with_sorted_sets(answer: bytes) -> bytes:
    """Put the answer's certificates, and its other unsigned sets, in the order that DER requires.

    Some authorities send certificates in chain order. CMS allows that, but our parser takes only
    DER. The signature does not cover these sets, and no other byte changes.
    """
    from asn1crypto import tsp

    try:
        signed_data = tsp.TimeStampResp.load(answer)["time_stamp_token"]["content"]
        for name in ("digest_algorithms", "certificates", "crls"):
            members = [member.dump() for member in signed_data[name]]
            answer = answer.replace(b"".join(members), b"".join(sorted(members)), 1)
    except (ValueError, TypeError, KeyError):
        pass  # It is malformed, or a refusal. The parser judges it as it is.
    return answer
