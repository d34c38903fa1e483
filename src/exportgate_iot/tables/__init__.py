"""The platform's tables."""

from exportgate_iot.tables import approvals, assets, people, trade
from exportgate_iot.tables.columns import metadata

__all__ = ["approvals", "assets", "metadata", "people", "trade"]
