"""The engine's own database. Each package declares its tables on `metadata`."""

from exportgate.state.database import State, lock
from exportgate.state.schema import Instant, Serial, metadata, tenant_column, tenant_key

__all__ = ["Instant", "Serial", "State", "lock", "metadata", "tenant_column", "tenant_key"]
