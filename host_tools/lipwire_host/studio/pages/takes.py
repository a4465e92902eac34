"""One recording on a timeline, and the operations on its words."""

import io
import math

from flask import Blueprint, Response, abort, request, send_file, url_for
from flask.typing import ResponseReturnValue

from lipwire.errors import RecordingError
from lipwire.names import DECOY
from lipwire_host.enrolment.importing import end_review, review_of
from lipwire_host.project.examples import delete_example, delete_word, move_word, relabel_word
from lipwire_host.project.fields import about
from lipwire_host.project.history import Change
from lipwire_host.project.report import last_report
from lipwire_host.project.shelf import Shelf
from lipwire_host.recordings.labels import Label
from lipwire_host.studio.context import back, bench, posting_page, show
from lipwire_host.studio.media import crop_strips, first_picture, length_seconds, movement_curve, playable
from lipwire_host.training.cache import file_fingerprint

pages = Blueprint("takes", __name__, url_prefix="/<any(examples, review):place>")


@pages.get("/timeline/<path:name>")
def page(place: str, name: str) -> ResponseReturnValue:
    try:
        recording = _shelf(place).find(name)
    except RecordingError:  # it was deleted, or its adding was undone
        return back(view="enrol.page")
    project, review = bench().project, review_of(recording) if place == "review" else None
    report = last_report(project)
    suspects = [one for one in report.suspects if one.example == name] if report else []
    names = [*project.commands(), *(label.text for label in recording.labels if label.text != DECOY)]
    return show(
        "take.html",
        place=place,
        name=name,
        recording=recording,
        seconds=length_seconds(recording.video),
        review=review,
        doubtful=review.doubtful if review else [suspect.start for suspect in suspects],
        choices={text: text for text in names} | {DECOY: "No phrase (talk or chewing)"},
    )


@pages.get("/video/<path:name>")
def video(place: str, name: str) -> Response:
    path = _shelf(place).find(name).video
    if "converted" in request.args:
        return send_file(io.BytesIO(playable(path, file_fingerprint(path))), "video/mp4")
    return send_file(path)


@pages.get("/poster/<path:name>")
def poster(place: str, name: str) -> Response:
    """Without one, the player is black until the browser has fetched and decoded a frame."""
    return Response(first_picture(_shelf(place).find(name).video), mimetype="image/jpeg")


@pages.get("/movement/<path:name>")
def movement(place: str, name: str) -> Response:
    path = _shelf(place).find(name).video
    return Response(movement_curve(path, file_fingerprint(path)), mimetype="image/svg+xml")


@pages.get("/crops/<path:name>")
def crops(place: str, name: str) -> Response:
    model, recording = bench().project.model_path, _shelf(place).find(name)
    word = request.args.get("word", 0, type=int)
    if not 0 <= word < len(recording.labels):
        abort(404)
    strips = crop_strips(model, recording, file_fingerprint(model) + file_fingerprint(recording.video))
    return Response(strips[word], mimetype="image/png")


@pages.post("/relabel/<path:name>")
def relabel(place: str, name: str) -> ResponseReturnValue:
    text = DECOY if "decoy" in request.form else request.form["text"]
    with about("text"):
        return _changed(relabel_word(bench().project, name, _shown_word(), text, _shelf(place)))


@pages.post("/move/<path:name>")
def move(place: str, name: str) -> ResponseReturnValue:
    start, end = (request.form.get(edge, math.nan, type=float) for edge in ("start", "end"))
    with about("start"):
        return _changed(move_word(bench().project, name, _shown_word(), start, end, _shelf(place)))


@pages.post("/delete-word/<path:name>")
def remove_word(place: str, name: str) -> ResponseReturnValue:
    return _changed(delete_word(bench().project, name, _shown_word(), _shelf(place)))


@pages.post("/delete/<path:name>")
def remove(place: str, name: str) -> ResponseReturnValue:
    project = bench().project
    change = end_review(project, name, False) if place == "review" else delete_example(project, name)
    return _changed(change, url_for("enrol.page"))


@pages.post("/accept/<path:name>")
def accept(place: str, name: str) -> ResponseReturnValue:
    return _changed(end_review(bench().project, name, True), url_for("enrol.page"))


def _shelf(place: str) -> Shelf:
    return bench().project.under_review if place == "review" else bench().project.examples


def _shown_word() -> Label:
    """As the page showed it, so that a word which another tab has changed is not touched."""
    start, end = (request.form.get(edge, math.nan, type=float) for edge in ("was_start", "was_end"))
    return Label(start, end, request.form["was_text"])


def _changed(change: Change, view: str = "") -> ResponseReturnValue:
    bench().restart_training()
    return back(change, view or posting_page())
