"""Who may use the server: the holder of its token, from its own pages."""

import re
import secrets

from flask import Flask, Response, redirect, request
from werkzeug.wrappers import Response as AnyResponse

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_COOKIE = "hpcmcmc"
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
# Any port will do, since a tunnel's own may differ. Any other name may be DNS rebinding.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.I)


def guard(app: Flask, token: str, prefix: str) -> None:
    """Require `token` of every request.

    Browsers send a host's cookies to all of its ports, where other users may be listening. So the
    pages lie under a secret `prefix`, and the cookie is sent to that path alone.
    """

    def is_token(text: str) -> bool:
        return secrets.compare_digest(text.encode(), token.encode())

    @app.before_request
    def admit() -> AnyResponse | None:
        if not _LOOPBACK.fullmatch(request.headers.get("Host", "")) or _from_elsewhere():
            return _refusal("This request came from another site or port, and was refused.")
        if request.path == "/" and is_token(request.args.get("token", "")):
            response = redirect(f"{prefix}/")
            response.set_cookie(_COOKIE, token, path=f"{prefix}/", httponly=True, samesite="Lax")
            return response
        if any(map(is_token, request.cookies.getlist(_COOKIE))):
            return None
        return _refusal(
            "Open the whole address that `hpcmcmc ui` printed, with its token. "
            "Each start of the server has a new one."
        )

    @app.after_request
    def restrict(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response


def _from_elsewhere() -> bool:
    origin, own = request.headers.get("Origin"), f"http://{request.headers['Host']}"
    if origin not in (None, own):
        return True
    # The printed address may be clicked in another site's terminal, such as Jupyter's.
    followed_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    site = request.headers.get("Sec-Fetch-Site", "none")
    return site not in ("none", "same-origin") and not followed_link


def _refusal(message: str) -> Response:
    return Response(message + "\n", 403, mimetype="text/plain")
