"""Videos as phones, cameras and editors save them. The system's ffmpeg makes them."""

import shlex
import struct
import subprocess

import numpy as np
import pytest

from lipwire import ClipRecognizer, Frame, Recognizer, read_video
from lipwire.errors import VideoError
from lipwire_host.recordings.find import find_recordings
from lipwire_host.synthetic import talk, write_video
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import train

H264 = "-c:v libx264 -preset ultrafast"
HEVC = "-c:v libx265 -preset ultrafast -crf 18 -x265-params log-level=none"
HDR = f"-vf zscale=tin=709:min=709:pin=709:m=2020_ncl:p=2020:npl=203:t={{}} {HEVC} -pix_fmt yuv420p10le"
KINDS = {
    "hevc.MOV": HEVC,
    "hlg.mov": HDR.format("arib-std-b67"),
    "pq.mp4": HDR.format("smpte2084"),
    "vp9.webm": "-deadline realtime -cpu-used 8 -b:v 1M",
    "full range.AVI": "-c:v mjpeg -q:v 2 -pix_fmt yuvj422p",
    "серый 灰.mkv": "-c:v ffv1 -pix_fmt gray",
    "rgb.avi": "-c:v rawvideo -pix_fmt bgr24",
    "variable rate.mp4": f"-vf \"select='mod(n,7)*mod(n,11)'\" -vsync vfr {H264}",
    "narrow pixels.mp4": f"-vf scale=200:150,setsar=3/2 {H264}",
    "larger.MTS": f"-vf scale=480:240 {H264}",
    "program.mpg": "-c:v mpeg2video -q:v 2 -r 30",
    "latin-1 title.mp4": "-c copy -metadata title=caf\udce9",
    "mirrored.mp4": f"-vf hflip {H264}",
}


def ffmpeg(source, options, target, before=""):
    arguments = [*shlex.split(before), "-i", source, *shlex.split(options), "-threads", "1", target]
    subprocess.run(["ffmpeg", "-v", "error", *arguments], check=True)
    return target


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    write_video(path := tmp_path_factory.mktemp("clip") / "clip.mp4", talk(["faster"], seed=7)[0])
    return path


@pytest.fixture(scope="module")
def syllable(clip):
    return ffmpeg(clip, f"-ss 1 -frames:v 15 {H264}", clip.with_name("syllable.mp4"))


@pytest.fixture(scope="module")
def kinds(clip):
    return {name: ffmpeg(clip, options, clip.with_name(name)) for name, options in KINDS.items()}


def fired(model, frames):
    recognizer = Recognizer(model)
    return [command for frame in frames for command in recognizer.push(frame)]


def assert_reads_like(model, video, clean, late_seconds=0):
    (expected,), (command,) = (fired(model, read_video(path)) for path in (clean, video))
    assert command.command == ClipRecognizer(model).recognize(read_video(video)).command == "faster"
    assert command.end + late_seconds == pytest.approx(expected.end, abs=0.07)


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_reads_like_the_clean_file(model, clip, kinds, name):
    assert_reads_like(model, kinds[name], clip)
    frame = next(read_video(kinds[name]))
    assert frame.colour().shape == (*frame.luma.shape, 3)


def test_kinds_mix_in_one_training_folder(kinds, tmp_path):
    for word in ("faster", "stop"):
        (tmp_path / word).mkdir()
    for name, video in kinds.items():
        (tmp_path / "faster" / name).write_bytes(video.read_bytes())
    write_video(tmp_path / "stop/1.mp4", talk(["stop"], seed=1)[0])
    model = train(find_recordings([tmp_path]), Recipe(augmented_frames=0, folds=2)).model
    assert model.manifest.training.recordings == len(KINDS) + 1
    for word in model.commands:
        assert ClipRecognizer(model).recognize(talk([word], seed=2)[0]).command == word


@pytest.mark.parametrize(
    "matrix",
    [
        (-1, 0, 0, 1),
        (1, 0, 0, -1),
        (-1, 0, 0, -1),
        (0, 1, -1, 0),
        (0, -1, 1, 0),
        (0, 1, 1, 0),
        (0, -1, -1, 0),
    ],
)
def test_the_display_matrix_is_applied_as_ffmpeg_does(tmp_path, matrix):
    picture = np.random.default_rng(0).integers(16, 236, (32, 48), np.uint8)
    write_video(video := tmp_path / "phone.mp4", [Frame(picture, 0), Frame(picture, 0.1)])
    content, (a, b, c, d) = bytearray(video.read_bytes()), (value << 16 for value in matrix)
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, a, b, 0, c, d)
    video.write_bytes(content)
    shown = next(read_video(ffmpeg(video, "-c:v ffv1", tmp_path / "shown.mkv")))
    assert np.array_equal(next(read_video(video)).luma, shown.luma)


def test_what_an_edit_list_hides_is_not_read(model, clip, tmp_path):
    assert_reads_like(model, ffmpeg(clip, "-c copy", tmp_path / "trimmed.mov", "-ss 0.3"), clip, 0.3)


def test_cover_art_is_not_the_picture(model, clip, tmp_path):
    cover = ffmpeg(clip, "-frames:v 1", tmp_path / "cover.jpg")
    both = ffmpeg(cover, f"-i '{clip}' -map 0 -map 1 -c copy", tmp_path / "both.mkv")
    assert_reads_like(model, both, clip)
    song = "-f lavfi -i sine=d=1 -map 0 -map 1 -c:v copy -disposition:v attached_pic"
    with pytest.raises(VideoError, match="holds no picture"):
        next(read_video(ffmpeg(cover, song, tmp_path / "song.mp4")))


def test_the_size_may_change_in_mid_word(model, clip, tmp_path):
    first = ffmpeg(clip, f"-frames:v 40 {H264}", tmp_path / "1.h264")
    second = ffmpeg(clip, f"-vf trim=start_frame=40,scale=320:160 -vsync 0 {H264}", tmp_path / "2.h264")
    (raw := tmp_path / "raw.h264").write_bytes(first.read_bytes() + second.read_bytes())
    with pytest.raises(VideoError, match="no timestamps"):
        next(read_video(raw))
    joined = ffmpeg(raw, "-c copy", tmp_path / "joined.mp4", "-r 30")
    assert {frame.luma.shape for frame in read_video(joined)} == {(100, 200), (160, 320)}
    assert_reads_like(model, joined, clip)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("pi cam.h264", "-c:v libx264 -preset veryfast -bf 3"),
        ("pi.mjpeg", "-q:v 2"),
        ("saved stream.mp4", "-f mpjpeg -q:v 2"),
        ("stills.bin", "-f image2pipe -c:v pgm"),
    ],
)
def test_the_advice_for_a_raw_stream_gives_its_frames_their_times(syllable, tmp_path, name, options):
    with pytest.raises(VideoError, match="no timestamps") as refusal:
        list(read_video(ffmpeg(syllable, options, tmp_path / name)))
    advice = shlex.split(str(refusal.value).partition("some: ")[2].replace("FRAMES_A_SECOND", "30"))
    subprocess.run(advice, check=True, capture_output=True)
    for timed, clean in zip(read_video(advice[-1]), read_video(syllable), strict=True):
        assert timed.seconds == pytest.approx(clean.seconds, abs=0.001)
        assert np.corrcoef(timed.luma.ravel(), clean.luma.ravel())[0, 1] > 0.98


@pytest.mark.parametrize(
    ("options", "message"),
    [("-vf setsar=3/4", "150x100, another shape"), ("-vf setsar=50", "pixels are 50 times as wide")],
)
def test_a_stretched_picture_is_named(model, clip, tmp_path, options, message):
    with pytest.raises(VideoError, match=message):
        fired(model, read_video(ffmpeg(clip, f"{options} {H264}", tmp_path / "stretched.mp4")))


def test_a_video_past_a_limit_is_refused(model, clip, tmp_path):
    huge = ffmpeg(clip, f"-frames:v 1 -vf scale=8200:4400:flags=neighbor {H264}", tmp_path / "huge.mp4")
    with pytest.raises(VideoError, match="larger than 8K"):
        next(read_video(huge))
    endless = ffmpeg(clip, "-vf \"setpts='PTS+gt(N,70)*1e6/TB'\" -vsync vfr -c:v ffv1", tmp_path / "long.mkv")
    with pytest.raises(VideoError, match="lasts over 60 s"):
        ClipRecognizer(model).recognize(read_video(endless))
    with pytest.raises(VideoError, match="lasts over 3600 s"):
        train(find_recordings([endless]))


@pytest.mark.parametrize("name", ["program.mpg", "vp9.webm"])
def test_half_a_file_is_named(kinds, tmp_path, name):
    content = kinds[name].read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 4096 * 2048 + 1000])
    with pytest.raises(VideoError, match="cut short"):
        list(read_video(tmp_path / name))


@pytest.mark.parametrize("shift", [30, 60, 90])
def test_a_mirror_that_moves_the_mouth_fires_no_other_command(model, demo_take, shift):
    frames = list(read_video(demo_take))
    moved = (
        Frame(np.pad(f.luma[:, ::-1], [(0, 0), (shift, 0)], "edge")[:, :-shift], f.seconds) for f in frames
    )
    right = fired(model, frames)
    for command in fired(model, moved):
        assert any(command.command == one.command and abs(command.end - one.end) < 0.3 for one in right)
