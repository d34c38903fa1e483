"""Business databases, which the engine only reads."""

from exportgate.scenes.sources.dialect import Dialect, FrameSink, TooWideError
from exportgate.scenes.sources.source import Source

__all__ = ["Dialect", "FrameSink", "Source", "TooWideError"]
