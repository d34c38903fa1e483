"""Watermarks, which identify an export without changing any value in it.

docs/tracing.md gives the scheme. Test vectors pin it, so that an old export stays traceable.
"""
