"""What dispatch tells the later steps about the file.

With it, they need neither the scene nor the application.
"""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict

from exportgate.errors import failures
from exportgate.keys import Keys
from exportgate.marks.ledger import LedgerField
from exportgate.marks.marker import MarkedField
from exportgate.scenes.cells import RowShape
from exportgate.tasks.lifecycle import CompletionTerms
from exportgate.tasks.task import Task

_PURPOSE = "file layout"


class FileLayout(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str
    shape: RowShape
    marked_field: MarkedField | None
    ledger_fields: tuple[LedgerField, ...]
    terms: CompletionTerms

    def seal(self, keys: Keys, task: Task) -> dict[str, Any]:
        """Sign the layout for storage, like the plan.

        So we notice if it is damaged, or changed by someone who can write to the table.
        """
        text = self.model_dump_json()
        return {"layout": text, "seal": keys.sign(_PURPOSE, _sealed_text(task, text))}

    @classmethod
    def unseal(cls, keys: Keys, task: Task, stored: dict[str, Any] | None) -> "FileLayout":
        match stored:
            case {"layout": str(text), "seal": str(seal)}:
                if keys.verify(_PURPOSE, _sealed_text(task, text), seal):
                    return cls.model_validate_json(text)
        raise failures.SNAPSHOT_DAMAGED()


def _sealed_text(task: Task, layout: str) -> str:
    return json.dumps([task.id, task.generation, layout])
