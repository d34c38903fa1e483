"""Copying approvals, and the files on them, from WeCom."""
