"""What every request passes before it is read: its sender, and its size."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lenswright.web.bounds import Bounds, Refusal

UPLOAD_PATH = "/api/files"
# Any port, so that an SSH tunnel works. A foreign name that points at loopback is refused.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guards:
    def __init__(self, app: ASGIApp, bounds: Bounds) -> None:
        self._app, self._bounds = app, bounds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            try:
                _check_sender(headers, scope["path"])
                _check_size(headers, scope["path"], self._bounds)
            except Refusal as refusal:
                app = JSONResponse({"error": str(refusal), "fields": {}}, refusal.status)
        await app(scope, receive, send_with_headers)


def _check_sender(headers: Headers, path: str) -> None:
    host = headers.get("host", "").lower()
    if not _LOOPBACK.fullmatch(host):
        raise Refusal(403, "Lenswright answers only at 127.0.0.1 or localhost.")
    own = f"http://{host}"
    # A browser sends no Origin for an image or a link, but still says where it came from.
    foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and path != "/"
    if foreign or headers.get("origin", own).lower() != own:
        raise Refusal(403, "Lenswright answers only its own page, not other sites.")


def _check_size(headers: Headers, path: str, bounds: Bounds) -> None:
    """The HTTP layer passes on no more than the stated length, so that is all there is to check."""
    if "transfer-encoding" in headers:
        raise Refusal(411, "State the size of the request in Content-Length.")
    size = int(headers.get("content-length", 0))
    if path == UPLOAD_PATH:
        if size > 1e6 * bounds.file_mb:
            raise Refusal(
                413,
                f"The file is larger than the page's limit of {bounds.file_mb:,} MB. Use the "
                "command line for it.",
            )
    elif size > 1e3 * bounds.request_kb:
        raise Refusal(413, f"The request is larger than the limit of {bounds.request_kb} kB.")
