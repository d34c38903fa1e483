"""Business databases, which the engine only reads."""

from exportgate.scenes.sources.dialect import Dialect
from exportgate.scenes.sources.source import Source

__all__ = ["Dialect", "Source"]
