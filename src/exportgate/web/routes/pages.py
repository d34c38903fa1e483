from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from exportgate.scenes.links import LANDING_PATH

router = APIRouter(include_in_schema=False)

STATIC = Path(__file__).parents[1] / "static"

_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


@router.get(LANDING_PATH + "/{ref}")
async def landing_page(ref: str) -> FileResponse:
    """The same page for any reference. Its script asks the API, with the visitor's login."""
    return FileResponse(STATIC / "attachment.html", headers={"Content-Security-Policy": _POLICY})
