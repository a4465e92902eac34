from lipwire.frontend.face import Face
from lipwire_host.recordings.find import find_recordings
from lipwire_host.synthetic import HEIGHT, WIDTH
from lipwire_host.training.data import survey


def test_a_small_face_that_is_imagined_in_a_view_of_the_mouth_is_not_followed(demo_take, monkeypatch):
    imagined = survey.Seen(Face(complex(90, 45), complex(60), mouth_width=40), (HEIGHT, WIDTH))
    monkeypatch.setattr(survey, "_face_in", lambda *_: imagined)
    recordings = find_recordings([demo_take])
    assert survey.survey([recordings], None) == ([], recordings, [])
