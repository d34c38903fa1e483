from fastapi import APIRouter

router = APIRouter(tags=["Operations"])


@router.get("/healthz")
async def health() -> dict[str, str]:
    """Answers once requests can be served."""
    return {"status": "ok"}
