"""A task's error and guards are stored as messages, and no longer as two translations.

The parameters of the old texts are not known, so those texts are kept as they are.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_BATCH_ROWS = 1000

task = sa.table(
    "tb_export_task",
    sa.column("id"),
    sa.column("error", sa.JSON(none_as_null=True)),
    sa.column("guards", sa.JSON()),
)


def upgrade() -> None:
    connection = op.get_bind()
    last_id = ""
    while True:
        next_batch = task.select().where(task.c.id > last_id).order_by(task.c.id).limit(_BATCH_ROWS)
        rows = connection.execute(next_batch).all()
        if not rows:
            return
        changes = [
            {
                "task_id": row.id,
                "error": row.error and _with_message(row.error),
                "guards": [_with_message(guard) for guard in row.guards],
            }
            for row in rows
        ]
        connection.execute(task.update().where(task.c.id == sa.bindparam("task_id")), changes)
        last_id = rows[-1].id


def _with_message(stored: dict[str, Any]) -> dict[str, Any]:
    rest = dict(stored)
    texts = {"en": rest.pop("en", ""), "zh": rest.pop("zh", "")}
    return rest | {"message": {"code": "literal", "parameters": texts}}
