"""The web application of `yamaa review --serve`. It answers from memory, so no request can read the file system."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from mimetypes import guess_type
from secrets import compare_digest
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from yamaa.diagnostics import Diagnostic
from yamaa.reports.review_site.data_views import DataViews
from yamaa.reports.review_site.markup import render_template
from yamaa.reports.review_site.site import ReviewSite

HOST = "127.0.0.1"
_RESPONSE_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}
_BANNER_START = b'<div id="banner" role="status">'


@dataclass(frozen=True)
class BuildState:
    """The last site that was built, and what has happened since."""

    site: ReviewSite
    id: str
    views: DataViews | None
    """None for benchmarks, and for a site without data."""
    errors: Sequence[Diagnostic] = ()
    """Why the latest rebuild failed."""
    is_rebuilding: bool = False

    def render_banner(self, page_build_id: str) -> bytes:
        return render_template("banner.html", state=self, is_outdated=page_build_id != self.id).strip()

    def make_page_response(self, page: bytes, status_code: int = 200) -> Response:
        attributes = f'<body data-build="{self.id}"{" data-live" * bool(self.views)}'.encode()
        page = page.replace(b"<body", attributes, 1).replace(
            _BANNER_START, _BANNER_START + self.render_banner(self.id), 1
        )
        return HTMLResponse(page, status_code)


def create_application(get_state: Callable[[], BuildState], token: str, port: int) -> Starlette:
    cookie_name = f"yamaa-review-{port}"  # a browser shares cookies between the ports of a host

    def is_token(text: str) -> bool:
        return compare_digest(text.encode(), token.encode())

    async def require_token(request: Request, call_next: RequestResponseEndpoint) -> Response:
        response: Response
        if is_token(request.query_params.get("token", "")):  # keep the token out of addresses that readers copy
            response = RedirectResponse(request.url.remove_query_params("token"))
            response.set_cookie(cookie_name, token, httponly=True, samesite="lax")
        elif is_token(request.cookies.get(cookie_name, "")):
            response = await call_next(request)
        else:
            response = PlainTextResponse("Open the address that `yamaa review --serve` printed, with its token.", 403)
        response.headers.update(_RESPONSE_HEADERS)
        return response

    def get_file(request: Request) -> Response:
        state, name = get_state(), request.path_params["name"] or "index.html"
        if name not in state.site.files:
            raise HTTPException(404, "This build has no such page.")
        if name.endswith(".html"):
            return state.make_page_response(state.site.files[name])
        return Response(state.site.files[name], media_type=guess_type(name)[0] or "application/octet-stream")

    def get_status(request: Request) -> Response:
        return HTMLResponse(get_state().render_banner(request.query_params.get("build", "")))

    def make_data_route(path: str, view: Callable[[DataViews, QueryParams], bytes | dict[str, Any]]) -> Route:
        def get_data(request: Request) -> Response:
            state = get_state()
            if not state.views:
                raise HTTPException(404, "This site serves only its pages and workbooks.")
            if request.query_params.get("build", state.id) != state.id:  # its record numbers may mean other rows now
                raise HTTPException(409, "The page is from an earlier build.")
            content = view(state.views, request.query_params)
            return state.make_page_response(content) if isinstance(content, bytes) else JSONResponse(content)

        return Route(path, get_data)

    def render_error(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        state = get_state()
        page = render_template("message.html", title=state.site.title, message=error.detail)
        return state.make_page_response(page, error.status_code)

    return Starlette(
        routes=[
            Route("/status", get_status),
            make_data_route("/table", DataViews.render_table),
            make_data_route("/subject", DataViews.render_subject),
            make_data_route("/subjects", DataViews.search_subjects),
            make_data_route("/cell", DataViews.explain_cell),
            Route("/{name:path}", get_file),
        ],
        middleware=[
            # Prevent DNS rebinding: another website could read the pages by resolving its host name to this address.
            Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"], www_redirect=False),
            Middleware(BaseHTTPMiddleware, dispatch=require_token),
        ],
        exception_handlers={HTTPException: render_error},
    )
