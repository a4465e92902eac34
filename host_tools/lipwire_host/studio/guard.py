"""Only the browser that opened the printed address may see the wearer's face, or flash a machine."""

import secrets

from flask import Flask, abort, redirect, request, session
from werkzeug import Response

HOSTS = ["127.0.0.1", "localhost"]
MAX_REQUEST_BYTES = 256 * 1024
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(app: Flask, key: str, port: int) -> None:
    app.config.update(
        SECRET_KEY=secrets.token_bytes(),
        TRUSTED_HOSTS=HOSTS,
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        SESSION_COOKIE_NAME=f"lipwire-{port}",  # all ports of a host share their cookies
        SESSION_COOKIE_SAMESITE="Lax",
    )

    @app.before_request
    def admit() -> Response | None:
        own, reading = request.host_url.rstrip("/"), request.method in ("GET", "HEAD")
        if request.headers.get("Origin", own if reading else None) != own:
            abort(403, "That request came from another site, so the studio refused it.")
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            abort(403, "Another site led here. Put the address that lipwire printed in the address bar.")
        if secrets.compare_digest(request.args.get("key", "").encode(), key.encode()):
            session["admitted"] = True
            return redirect("/talk" if request.path == "/talk" else "/")
        if not session.get("admitted") and request.endpoint != "static":
            abort(403, "Open the whole address that lipwire printed in the terminal, with its key.")
        return None

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response
