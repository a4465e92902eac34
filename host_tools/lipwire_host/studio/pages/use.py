"""The first question: what the project is for."""

from flask import Blueprint, request
from werkzeug import Response

from lipwire_host.studio.context import back, bench, show

pages = Blueprint("use", __name__, url_prefix="/use")


@pages.get("")
def page() -> str:
    return show("use.html")


@pages.post("/choose")
def choose() -> Response:
    bench().project.change("Said what the project is for.", use=request.form["use"])
    return back(view="/")
