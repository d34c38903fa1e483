from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from exportgate.web.dependencies import CurrentService

router = APIRouter(tags=["Operations"])


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    warnings: list[str]


@router.get("/healthz")
def health(service: CurrentService) -> Health:
    """Answers 200 once requests can be served. `warnings` names what is failing in the background."""
    warnings = service.warnings()
    return Health(status="degraded" if warnings else "ok", warnings=warnings)
