"""Metadata for a declaration's members, which says how they go into the scene's digest."""

DIGESTED_WHEN_SET = {"digested": "when set"}
"""Marks a member that was added after a release.

While it is unset, it stays out of the digest. So it does not fail tasks that were stored before.
"""

NOT_DIGESTED = {"digested": "never"}
"""Marks a member that decides only whether a request is accepted.

It stays out of the digest, so changing it fails no stored task.
"""
