"""The draft that a delivery has begun to publish."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("tb_export_delivery", sa.Column("draft_id", sa.Text))
