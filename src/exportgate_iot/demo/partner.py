"""A route that shows what schedules have delivered to the sample partner's folder."""

from datetime import UTC, datetime
from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel

from exportgate.web import CurrentCaller

_MAX_FILES_SHOWN = 100


class ArrivedFile(BaseModel):
    name: str
    size: int
    arrived_at: datetime


def partner_router(folder: Path) -> APIRouter:
    router = APIRouter(tags=["Demo"])

    @router.get("/demo/partner")
    def list_partner_files(_: CurrentCaller) -> dict[str, list[ArrivedFile] | None]:
        """Newest first. It gives no file's content."""
        files = sorted(_files_in(folder), key=lambda file: file.arrived_at, reverse=True)
        return {"items": files[:_MAX_FILES_SHOWN], "next": None}

    return router


def _files_in(folder: Path) -> list[ArrivedFile]:
    files = []
    for path in folder.glob("[!.]*"):  # An upload has a hidden name until it is whole.
        try:
            status = path.stat()
        except FileNotFoundError:
            continue  # Someone has just taken it away.
        arrived_at = datetime.fromtimestamp(status.st_mtime, UTC)
        files.append(ArrivedFile(name=path.name, size=status.st_size, arrived_at=arrived_at))
    return files
