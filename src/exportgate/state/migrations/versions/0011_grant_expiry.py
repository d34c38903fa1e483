"""The time at which a grant expires."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    expires_at = sa.Column("expires_at", sa.DateTime(timezone=True))
    op.add_column("tb_role_export_field_permission", expires_at)
