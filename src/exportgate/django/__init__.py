"""Governed exports from Django's admin. docs/django.md shows how to use it."""

from exportgate.django.mixin import ExportMixin

__all__ = ["ExportMixin"]
