"""Puts the pages together, and serves them on loopback."""

import logging
import mimetypes
import os
import secrets
import socket
from collections.abc import Callable, Sequence

from flask import Flask, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from waitress.server import create_server
from werkzeug.exceptions import HTTPException, MethodNotAllowed, SecurityError

from lipwire.errors import LipwireError, SettingError
from lipwire_host.enrolment.browser_camera import MAX_BATCH_BYTES
from lipwire_host.project.folder import Project
from lipwire_host.studio.context import posting_page, step_page, step_to_resume
from lipwire_host.studio.guard import HOSTS, guard
from lipwire_host.studio.pages import (
    changes,
    choose,
    enrol,
    fit,
    live,
    review,
    talk,
    train,
    tryout,
    use,
    wire,
)
from lipwire_host.studio.refusals import Refusals, refused
from lipwire_host.studio.workbench import Workbench

THREADS = 6
# Windows' registry may call these text/plain, which a browser refuses to use.
STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(workbench: Workbench, key: str, port: int) -> Flask:
    for suffix, kind in STATIC_TYPES.items():
        mimetypes.add_type(kind, suffix)
    app = Flask(__package__)
    app.extensions["workbench"] = workbench
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    refusals = app.extensions["refusals"] = Refusals()
    app.jinja_env.globals["refused"] = refused
    guard(app, key, port)
    for module in (use, fit, choose, enrol, train, tryout, wire, talk, live, review, changes):
        app.register_blueprint(module.pages)

    @app.get("/")
    def resume() -> ResponseReturnValue:
        return redirect(url_for(f"{step_to_resume()}.page"))

    @app.errorhandler(LipwireError)
    def refuse(error: LipwireError) -> ResponseReturnValue:
        if request.accept_mimetypes.best == "application/json":
            return jsonify(problem=str(error), field=getattr(error, "field", "")), 400
        if request.method == "POST":
            return redirect(f"{posting_page()}?refused={refusals.keep(error, request.form)}", 303)
        return render_template("problem.html", title="The project needs attention", problem=error), 400

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> ResponseReturnValue:
        if isinstance(error, SecurityError):
            return f"The studio answers only at {HOSTS[0]}.\n", 400, {"Content-Type": "text/plain"}
        if isinstance(error, MethodNotAllowed) and request.method == "GET":  # the address of a form
            return redirect(step_page())
        return render_template("problem.html", title=error.name, problem=error.description), error.code or 500

    return app


def _listen(ports: Sequence[int]) -> socket.socket:
    try:
        return socket.create_server((HOSTS[0], ports[0]))
    except OSError as error:
        if ports[1:]:
            return _listen(ports[1:])
        reason = os.strerror(error.errno or 0)
        raise SettingError(
            f"Port {ports[0]} cannot be used: {reason}. Give another, or leave it out."
        ) from error


def serve(project: Project, ports: Sequence[int], ready: Callable[[str], None], path: str = "/") -> None:
    """Until interrupted, on the first free port; 0 is any. `ready` is given the address of `path`."""
    listener = _listen(ports)
    key, port, workbench = secrets.token_urlsafe(16), listener.getsockname()[1], Workbench(project)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits
    server = create_server(
        create_app(workbench, key, port),
        sockets=[listener],
        threads=THREADS,
        max_request_body_size=MAX_BATCH_BYTES + 1,
        inbuf_overflow=MAX_BATCH_BYTES + 1,  # or frames would pass through a temporary file
    )
    try:
        ready(f"http://{HOSTS[0]}:{port}{path}?key={key}")
        server.run()
    finally:
        server.close()
        workbench.close_camera()
