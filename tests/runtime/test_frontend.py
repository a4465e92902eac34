import cv2
import numpy as np
import pytest
import pywt
from hypothesis import given, settings
from hypothesis import strategies as st
from mahotas.features import zernike_moments
from scipy.ndimage import gaussian_filter, shift

from lipwire.frontend import tracker
from lipwire.frontend.motion import MotionTemplate, moments
from lipwire.frontend.pipeline import FrontEnd
from lipwire.frontend.projection import RunningMean
from lipwire.frontend.resample import FrameResampler
from lipwire.frontend.streams import StreamExtractor
from lipwire.frontend.view import View
from lipwire.linear import apply_linear
from lipwire.model.manifest import Camera, Geometry, Motion
from lipwire.model.settings import Adaptation, FlowStream, FrontEndSettings, ZernikeStream
from lipwire.model.tables import MAX_RAW_FEATURES, RAW_LIMIT, Linear
from lipwire_host.synthetic import talk
from lipwire_host.training.features.zernike import ORDERS, zernike_table

MOTION = Motion(threshold=0.4, window_frames=5)
SETTINGS = FrontEndSettings()
CROP_SHAPE, COLUMNS = SETTINGS.crop.shape, SETTINGS.columns


def texture(shape, seed=0):
    image = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2.5)
    return (image / image.std()).astype(np.float32)


def describe(crops):
    return StreamExtractor(SETTINGS, MOTION, zernike_table(CROP_SHAPE, signed=True), 30).extract(
        np.array(crops)
    )


@pytest.fixture(scope="module")
def pictures(model):
    view = View(model.camera, model.manifest.geometry)
    return np.array([view.picture(frame.luma) for frame in talk(["start"], seed=20)[0]])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(64, 500), st.integers(32, 300))
def test_view_shrinks_like_opencv(width, height):
    luma = np.random.default_rng(width).integers(0, 256, (height, width), np.uint8)
    geometry = Geometry(left=0, top=0, right=1, bottom=1, width=64, height=32, rate_hz=30)
    ours = View(Camera(width=width, height=height, fps=30), geometry).picture(luma)
    assert abs(ours.astype(int) - cv2.resize(luma, (64, 32), interpolation=cv2.INTER_AREA)).max() <= 1


def test_view_cuts_out_the_roi():
    luma = np.random.default_rng(0).integers(0, 256, (80, 160), np.uint8)
    geometry = Geometry(left=0.25, top=0.5, right=0.75, bottom=1, width=80, height=40, rate_hz=30)
    assert (View(Camera(width=160, height=80, fps=30), geometry).picture(luma) == luma[40:, 40:120]).all()


def test_clock_interpolates_like_numpy():
    random = np.random.default_rng(0)
    times, levels = 5 + np.cumsum(random.uniform(0.02, 0.12, 50)), random.integers(100, 140, 50)
    clock = FrameResampler(30)
    ticks = [
        due for t, v in zip(times, levels, strict=True) for due in clock.push(np.full((2, 2), v, np.uint8), t)
    ]
    expected = np.interp(np.arange(times[0], times[-1] + 0.002, 1 / 30), times, levels)
    assert np.array(ticks)[:, 0, 0] == pytest.approx(expected, abs=4)


def test_template_is_the_papers_formula():
    images = np.random.default_rng(0).normal(0, 0.2, (20, 6, 7)).astype(np.float32)
    ours = MotionTemplate(MOTION, 42).push(images[1:], images[0])[-1]
    changed = abs(np.diff(images[-6:], axis=0)) > 0.4
    expected = (changed * np.arange(1, 6)[:, None, None]).max(0) / 5
    assert len(np.unique(expected)) == 6
    assert ours == pytest.approx(255 * expected.ravel(), abs=0.6)


@pytest.mark.parametrize("seed", range(3))
def test_magnitudes_agree_with_pywavelets_and_mahotas(seed):
    changed = texture((64, 64), seed) > 0.5
    crops = np.array([np.zeros((64, 64)), changed], np.float32)
    untracked = FrontEndSettings(tracker=None, adaptation=None, streams=[ZernikeStream(signed=False)])
    ours = StreamExtractor(untracked, MOTION, zernike_table((64, 64), signed=False), 30).extract(crops)[1]
    approximation = pywt.swt2(changed.astype(float), "haar", level=1)[0][0]
    theirs = zernike_moments(approximation, 32, 12, cm=(31.5, 31.5))
    # The two scale each moment differently, by a factor that depends only on its order.
    theirs *= [np.sqrt((2 if m else 1) / (n + 1)) for n, m in ORDERS]
    assert ours / ours[0] == pytest.approx(theirs / theirs[0], rel=0.02, abs=0.005)


def test_appearance_follows_the_gradient_direction():
    ramp = np.tile(np.arange(CROP_SHAPE[0], dtype=np.float32)[:, None], (1, CROP_SHAPE[1]))
    for crop, direction in ((ramp, 2), (-ramp, 3)):
        totals = describe([crop])[0, COLUMNS["appearance"]].reshape(8, -1).sum(1)
        assert np.flatnonzero(totals).tolist() == [direction]


def test_flow_recovers_a_known_opening():
    before = texture(CROP_SHAPE)
    after = np.vstack(
        [shift(before, (-0.4, 0), mode="nearest")[:18], shift(before, (0.4, 0), mode="nearest")[18:]]
    )
    across, down = describe([before, after])[1, COLUMNS["flow"]].reshape(2, 6, 4)
    pixels = np.sinh(down / FlowStream().unit / 2) * FlowStream().knee / 30
    assert pixels[:2].mean() == pytest.approx(-0.3, abs=0.12)
    assert pixels[4:].mean() == pytest.approx(0.3, abs=0.12)
    assert abs(across).mean() < abs(down).mean() / 3


def test_features_ignore_the_strength_of_the_light():
    crops = np.array([texture(CROP_SHAPE, seed) for seed in range(3)])
    assert describe(crops + np.float32([[[1]], [[-2]], [[3]]]))[:, :240] == pytest.approx(
        describe(crops)[:, :240], abs=12
    )


@pytest.mark.parametrize(("x", "y", "zoom", "degrees"), [(12, -6, 1, 0), (-8, 4, 1.2, 8), (0, 0, 0.85, -6)])
def test_tracking_recovers_a_known_slip(model, pictures, x, y, zoom, degrees):
    still = pictures[5]
    base = tracker.MouthTracker(model.tables.mouths).track(np.array([still] * 30))[0][-1]
    slip = cv2.getRotationMatrix2D(tuple(base[:2] - 0.5), degrees, zoom) + np.array([[0, 0, x], [0, 0, y]])
    moved = cv2.warpAffine(still, slip, still.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    found = tracker.MouthTracker(model.tables.mouths).track(np.array([moved] * 30))[0][-1] - base
    assert found[:2] == pytest.approx([x, y], abs=1)
    assert found[3] == pytest.approx(-np.radians(degrees), abs=0.05)
    # Shrinking brings in a smeared border, which the face's template sees. Training covers an error of 0.08.
    assert found[2] == pytest.approx(np.log(zoom), abs=0.08 if zoom < 1 else 0.05)


def test_a_block_gives_the_same_bits_as_its_frames_one_by_one(model, pictures):
    single = FrontEnd(model)
    one_by_one = np.vstack([single.push(picture[None]).features for picture in pictures])
    assert (FrontEnd(model).push(pictures).features == one_by_one).all()


def test_running_mean_agrees_with_floating_point_at_the_extremes():
    raw = np.random.default_rng(0).choice([-RAW_LIMIT, RAW_LIMIT], (5000, 3)).astype(np.int16)
    mean, expected = np.zeros(3), []
    for seen, row in enumerate(raw, 1):
        mean += (row - mean) / min(seen, 33)
        expected.append(row - mean)
    assert RunningMean(3, Adaptation(), 30).centre(raw) == pytest.approx(np.array(expected), abs=12)


def test_the_largest_sums_do_not_overflow():
    size = MAX_RAW_FEATURES
    weights = np.array([[127] * size, [-127] * size], np.int8)
    linear = Linear(weights, np.full(2, 128, np.int32), np.zeros(2, np.int32))
    exact = round(127 * size * 2 * RAW_LIMIT / 2**17)
    assert apply_linear(linear, np.full((1, size), 2 * RAW_LIMIT, np.int16)).tolist() == [[exact, -exact]]
    assert (
        moments(np.full((1, 1 << 16), 255, np.uint8), np.full((1, 1 << 16), 127, np.int8), 512) == 127 * 512
    )
