from fastapi import APIRouter, Request, Response

from app.core.web.guard import CONTENT_SECURITY_POLICY
from app.core.web.rendering import render

router = APIRouter()


@router.get("/docs")
def reference_page(request: Request) -> Response:
    """Open to all, like the document that it shows."""
    page = render(request, "dashboard/reference.html")
    # Swagger UI's stylesheet holds its icons.
    policy = CONTENT_SECURITY_POLICY.replace("img-src 'self'", "img-src 'self' data:")
    page.headers["Content-Security-Policy"] = policy
    return page
