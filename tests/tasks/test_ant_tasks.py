import numpy as np
import pytest

from twinloop.core.arena import Arena
from twinloop.core.channels import ORIENTATION, POSE
from twinloop.envs.policies import plan
from twinloop.envs.runner import run
from twinloop.tasks.ant.tasks import Cross, Goto, Sprint, Turn

# One metre long, so that positions are the reference robot's own numbers.
ARENA = Arena(length=1, width=0.834)
ROW = np.arange(1)


def begun(kind, pose):
    task = kind(ARENA, 1)
    task.begin(ROW, {POSE: np.array([pose], float)}, np.random.default_rng(0))
    return task


def score(task, pose, elapsed=0.1):
    result = task.score({POSE: np.array([pose], float)}, elapsed)
    ending = next((name for name, rows in result.endings.items() if rows[0]), None)
    return sum(result.terms.values()).item(), ending, result


def test_crossings_start_as_the_reference_robots_did():
    x, y, yaw = Cross(ARENA, 1).sample_start(5000, np.random.default_rng(0)).T
    assert np.allclose(x, 0.1) and np.allclose(y, 0.417)
    assert yaw.std() == pytest.approx(0.4, abs=0.015)


@pytest.mark.parametrize(
    ("before", "after", "reward", "ending"),
    [
        ((0.3, 0.417), (0.35, 0.417), 0.05, None),
        ((0.3, 0.45), (0.35, 0.47), 0.03, None),
        ((0.3, 0.35), (0.35, 0.36), 0.06, None),
        ((0.79, 0.417), (0.81, 0.417), 2.02, "success"),
        ((0.5, 0.66), (0.5, 0.67), -1.01, "lane"),
        ((0.02, 0.417), (0.01, 0.417), -1.01, "edge"),
    ],
)
def test_crossing_pays_what_the_reference_pays(before, after, reward, ending):
    paid, ended, result = score(begun(Cross, (*before, 0)), (*after, 0))
    assert (paid, ended) == (pytest.approx(reward), ending)
    assert result.terminated[0] == (ending is not None)


def test_sprinting_pays_for_speed_along_the_heading_alone():
    north = np.pi / 2
    assert score(begun(Sprint, (0.3, 0.4, north)), (0.35, 0.43, north))[0] == pytest.approx(0.3)
    assert score(begun(Sprint, (0.3, 0.4, 0)), (0.28, 0.4, 0))[0] == pytest.approx(-0.2)


def test_the_finish_truncates_a_sprint():
    _, ending, result = score(begun(Sprint, (0.79, 0.4, 0)), (0.81, 0.4, 0))
    assert (ending, result.truncated[0], result.terminated[0]) == ("success", True, False)


@pytest.mark.parametrize("kind", [Goto, Turn])
def test_a_goal_must_be_held_and_not_just_passed(kind):
    start = (0.5, 0.417, 0)
    task = begun(kind, start)
    goal = task.goal(None)[0]
    endings = [score(task, pose)[1] for pose in (goal, goal, start, goal, goal, goal)]
    assert endings == [None] * 5 + ["success"]


@pytest.mark.parametrize("kind", [Cross, Sprint, Goto, Turn])
def test_every_task_stops_a_twisted_or_fallen_robot(kind):
    assert score(begun(kind, (0.5, 0.4, 0)), (0.5, 0.4, 6.4))[1] == "tether"
    on_its_side = {POSE: np.array([[0.5, 0.4, 0]]), ORIENTATION: np.array([[0.707, 0.707, 0, 0]])}
    assert begun(kind, (0.5, 0.4, 0)).score(on_its_side, 0.1).endings["fell"][0]


@pytest.mark.parametrize("task", ["ant/cross", "ant/goto"])
def test_a_sound_gait_is_not_timed_out_in_a_large_arena(task):
    settings = {"arena_length": 3, "arena_width": 2, "engine": "mujoco"}
    episodes = list(run(plan(task, "gait", settings=settings), 8))
    assert all(episode.success for episode in episodes)
    assert max(episode.seconds for episode in episodes) > 7
