import numpy as np
import pytest

from twinloop.calibration.twin.walks import read_walks
from twinloop.core.errors import InputError
from twinloop.robots.description import load_robot

ROBOT = load_robot()
HEADER = "episode,step,x,y,yaw," + ",".join(ROBOT.joint_names)
ROWS = [
    f"7,{step},{x},0.4,{yaw},0.5,0,0,0,1,1,1,1"
    for step, (x, yaw) in enumerate([(0.1, 3.0), (0.2, 3.1), (0.3, -3.1)])
]
PLAIN = "\n".join([HEADER, *ROWS])


def read(text, folder):
    (folder / "walks.csv").write_bytes(text.encode())
    return read_walks(folder / "walks.csv", ROBOT, arena_length=2.0)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n") + "\r\n\r\n",
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        "My walks\n\n" + PLAIN.replace(HEADER, HEADER.title().replace("_", " ")),
        "\n".join([HEADER, *reversed(ROWS)]),
    ],
    ids=["plain", "windows", "decimal commas", "tabs", "title", "reversed"],
)
def test_walks_come_out_in_metres_and_radians(text, tmp_path):
    (walk,) = read(text, tmp_path)
    expected = [[0.2, 0.8, 3.0], [0.4, 0.8, 3.1], [0.6, 0.8, 2 * np.pi - 3.1]]
    assert walk.poses.values == pytest.approx(np.array(expected))
    assert walk.commands == pytest.approx(np.tile([0.5, 0, 0, 0, 1, 1, 1, 1], (2, 1)) * np.pi / 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        (PLAIN.replace("yaw", "heading"), "columns: yaw"),
        (PLAIN.replace("0.2", "n/a"), "line 3: 'x' is 'n/a'"),
        (PLAIN.replace("0.2", "nan"), "line 3: 'x' cannot be nan"),
        (PLAIN.replace("3.0", "172"), "yaw is in radians"),
        (PLAIN.replace("7,2,", "7,3,"), "lacks step 2"),
        (PLAIN.replace("7,2,", "7,1,"), "step 1 twice"),
        (PLAIN.replace("0.2", "0,2"), "more values than the header"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(text, tmp_path)


def test_the_recorded_walks_have_their_known_drift(samples):
    walks = read_walks(samples / "ant_walks.csv", ROBOT, arena_length=1.0)
    drifts = [(w.poses.values[-1, 2] - w.poses.values[0, 2]) / w.seconds for w in walks]
    assert len(walks) == 197
    assert (np.mean(drifts), np.std(drifts)) == pytest.approx((-0.088, 0.094), abs=0.001)
