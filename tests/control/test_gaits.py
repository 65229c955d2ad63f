import csv

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from twinloop.control.keyframes import read_gait
from twinloop.control.trot import BRISK_STYLE, MOVES, REFERENCE_STYLE, Walker, trot
from twinloop.core.channels import POSE
from twinloop.core.errors import InputError
from twinloop.core.rotations import in_frame
from twinloop.envs.policies import plan
from twinloop.robots.description import load_robot

ANT = load_robot()
FRAMES = np.arange(20) / 30
REFERENCE = trot(ANT, REFERENCE_STYLE, MOVES["forward"])
NAMES = [name.replace("knee", "leg") for name in ANT.joint_names]


def gait_text(keyframes):
    rows = [dict(zip([*NAMES, "frames_to_next_keyframe"], row, strict=True)) for row in keyframes]
    return yaml.safe_dump(dict(enumerate(rows)), sort_keys=False)


TEXT = gait_text([[0.5] * 8 + [4], [-0.25] * 8 + [2]])


def test_the_reference_gait_sends_what_the_real_robot_was_sent(samples):
    with (samples / "ant_walks.csv").open() as file:
        rows = list(csv.DictReader(file))[:20]
    sent = [[float(row[name]) for name in ANT.joint_names] for row in rows]
    assert np.allclose(REFERENCE.at(FRAMES) / (np.pi / 2), sent)


def test_the_reference_robots_files_load_as_they_are(samples):
    forward = read_gait(samples / "gaits/forward.yaml", ANT).scaled(ANT.is_hip, 0.3)
    assert np.allclose(forward.at(FRAMES), REFERENCE.at(FRAMES))
    assert travel(samples / "gaits/left_turn.yaml")[2] > 1


def travel(policy):
    """Mean displacement, along the starting heading and across it, and turn, after 2 s."""
    chosen = plan("ant/turn", policy)
    loop = chosen.setup.build(8)
    loop.seed(0)
    gait, observation = chosen.policy_for(loop), loop.reset()
    start = loop.backend.truth()[POSE]
    for _ in range(60):
        observation = loop.step(gait.act(observation)).observation
    moved = loop.backend.truth()[POSE] - start
    loop.close()
    return np.append(in_frame(moved[:, :2], start[:, 2]).mean(axis=0), moved[:, 2].mean())


@pytest.mark.parametrize("name", MOVES)
def test_each_gait_goes_the_way_that_it_is_named(name):
    moved = travel(name) / (0.3, 0.3, 3.0)
    asked = np.array(MOVES[name])
    assert (moved * asked)[asked != 0].min(initial=1) > 0.8
    assert np.abs(moved[asked == 0]).max() < (0.35 if asked.any() else 0.01)


@pytest.mark.parametrize("name", MOVES)
def test_the_walker_settles_into_the_keyframe_gait(name):
    walker = Walker(ANT, 1, BRISK_STYLE)
    targets = [walker.joint_targets(np.array([MOVES[name]]), 1 / 30)[0] for _ in FRAMES]
    assert np.allclose(targets[6:], trot(ANT, BRISK_STYLE, MOVES[name]).at(FRAMES)[6:])


def test_changing_gait_at_any_moment_jerks_no_hip():
    rng, walker = np.random.default_rng(0), Walker(ANT, 50, BRISK_STYLE)
    moves = np.array(list(MOVES.values()))
    asked = np.repeat(moves[rng.integers(len(moves), size=(30, 50))], 7, axis=0)
    targets = np.array([walker.joint_targets(move, 1 / 30) for move in asked])
    fastest = np.abs(np.diff(targets[..., ANT.is_hip], axis=0)).max() * 30
    # Switching outright would swing a hip across its whole stride in one frame, at 28 rad/s.
    assert fastest < 1.5 * ANT.servo.max_speed


@given(
    st.lists(
        st.tuples(*[st.floats(-1, 1)] * 8, st.integers(1, 20)).map(list), min_size=1, max_size=6
    )
)
def test_any_gait_passes_through_its_keyframes_on_time(tmp_path_factory, keyframes):
    path = tmp_path_factory.getbasetemp() / "gait.yaml"
    path.write_text(gait_text(keyframes))
    table = np.array(keyframes)
    times = (np.cumsum(table[:, 8]) - table[:, 8]) / 30
    assert np.allclose(read_gait(path, ANT).at(times), table[:, :8] * np.pi / 2, atol=1e-9)


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n\r\n"), TEXT.upper(), TEXT.replace("_leg", "_knee")],
)
def test_a_gait_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "gait.yaml").write_bytes(text.encode())
    gait = read_gait(tmp_path / "gait.yaml", ANT)
    assert np.allclose(gait.at(np.array([2, 5]) / 30), 0.125 * np.pi / 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("back_left_hip", "bak_left_hip"), "line 4.*Did you mean 'back_left_hip'"),
        (TEXT.replace("  back_left_hip: 0.5\n", ""), "lacks back_left_hip"),
        (TEXT.replace("back_left_hip", "back_right_hip"), "given twice"),
        (TEXT.replace("0.5", "0,5"), "'0,5' is not a number"),
        (TEXT.replace("0.5", "45"), "from -1 to 1"),
        (TEXT.replace("0.5", "nan"), "from -1 to 1"),
        ("", "must list keyframes"),
        ("0: " + "[" * 5000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_mistakes_in_a_gait_file_are_named(tmp_path, text, message):
    (tmp_path / "gait.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_gait(tmp_path / "gait.yaml", ANT)
