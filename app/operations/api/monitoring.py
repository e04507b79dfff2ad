"""What monitoring calls, at the root."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from app.accounts.access import Viewer, site_of
from app.core.fields import Output
from app.core.web import downloads
from app.operations import health
from app.operations.metrics import SiteCollector

router = APIRouter(tags=["Health"])


class Health(Output):
    status: str
    failing: list[str] | None = None


@router.get("/healthz", response_model_exclude_none=True)
async def liveness() -> Health:
    return Health(status="ok")


@router.get("/readyz", responses={503: {"model": Health}})
def readiness(request: Request, response: Response) -> Health:
    """Whether the database and file storage answer."""
    failing = health.failing_parts(site_of(request))
    response.status_code = 503 if failing else 200
    return Health(status="failing" if failing else "ok", failing=failing)


@router.get("/metrics", **downloads.answers_with("text/plain"))
def prometheus_metrics(caller: Viewer) -> Response:
    with caller.read() as db:
        text = generate_latest(SiteCollector(db)) + generate_latest()
    return Response(text, media_type=CONTENT_TYPE_LATEST)
