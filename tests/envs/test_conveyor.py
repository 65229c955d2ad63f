from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from twinloop.core.channels import CUBE, GRIP, HOLDING, JOINT_ANGLES
from twinloop.core.errors import InputError
from twinloop.envs.assembly import set_up
from twinloop.envs.policies import plan
from twinloop.envs.runner import run
from twinloop.robots.conveyor import SO100_CONVEYOR
from twinloop.robots.scene import BELT, CENTRE, JOINTS, MASS

TASK, FIRST = "panda/conveyor", np.arange(1)
STILL = np.zeros((1, 4))


def endings(episodes, task=TASK, **settings):
    return Counter(e.ending for e in run(plan(task, settings=settings), episodes, 3))


def started(velocity, **settings):
    """A loop whose one cube starts on the middle of the belt."""
    loop = set_up(TASK, settings=settings).build(score_on_truth=True)
    start = loop.task.sample_start(1, np.random.default_rng(0))
    start[:, CENTRE][:, 1], start[:, BELT] = 0, velocity
    loop.task.sample_start = lambda count, rng: start
    loop.reset()
    return loop, start


@pytest.mark.parametrize("stage", [1, 2, 3])
def test_the_shipped_policy_catches_the_cube(stage):
    assert endings(32, stage=stage)["success"] >= 30


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
def test_the_belt_carries_the_cube_by_friction(engine):
    loop, start = started((-0.2, 0.05), engine=engine)
    with closing(loop):
        for _ in range(25):
            loop.step(STILL)
        assert loop.reading[CUBE][0, :3] == pytest.approx([0.7, 0.05, 0.02], abs=0.003)
        # A belt that starts up takes a cube that lies on it, and not one in the air.
        for height, expected in ((0.02, 0.05), (1.0, 0)):
            start[:, CENTRE], start[:, BELT] = (0.9, 0, height), 0
            loop.reset()
            belt = loop.backend.engine._belt if engine == "mujoco" else loop.backend.engine._belts
            belt[0, 1] = 0.2
            for _ in range(7):
                loop.step(STILL)
            assert loop.reading[CUBE][0, 1] == pytest.approx(expected, abs=0.008)


def test_the_stages_draw_from_the_references_ranges():
    rng = np.random.default_rng(0)
    one, two = (set_up(TASK, settings={"stage": s}).task(1).sample_start(999, rng) for s in (1, 2))
    assert np.unique(one[:, MASS:], axis=0) == pytest.approx(np.array([[0.5, -0.008 / 0.04, 0]]))
    each_step = two[:, MASS:] * (1, 0.04, 0.04)
    assert each_step.min(axis=0) == pytest.approx([0.3, -0.015, -0.005], rel=0.02)
    assert each_step.max(axis=0) == pytest.approx([1.2, -0.004, 0.005], rel=0.02)


@pytest.mark.parametrize("occlusion", ["blank", "predicted"])
def test_nothing_about_a_cube_in_the_tunnel_reaches_the_policy(occlusion):
    """Once it is inside, one of two like cubes is given another place, speed and mass."""
    seen, true = [], []
    for tampered in (False, True):
        loop, start = started((-0.2, 0), stage=3, occlusion=occlusion)
        with closing(loop):
            for _ in range(10):
                loop.step(STILL)
            start[:, JOINTS] = loop.reading[JOINT_ANGLES]
            start[:, CENTRE] = loop.backend.truth()[CUBE][:, :3]
            if tampered:
                start[:, CENTRE][:, 1], start[:, BELT], start[:, MASS] = 0.25, (-0.3, -0.1), 1.1
            loop.backend.engine.place(FIRST, start)
            steps = [(loop.step(STILL).observation, loop.reading, loop.goal) for _ in range(15)]
            seen.append(
                [
                    np.hstack(
                        [observation, goal, *r.values.values(), [*r.sampled_at.values()][-1:]]
                    )
                    for observation, r, goal in steps
                ]
            )
            true.append(loop.backend.truth()[CUBE])
    assert np.abs(true[0] - true[1]).max() > 0.1
    assert np.array(seen[0]) == pytest.approx(np.array(seen[1]), abs=1e-9)
    from_exit = steps[-1][0][0, :3]
    assert from_exit == pytest.approx([1.5, 0, 0] if occlusion == "predicted" else 0, abs=0.02)


def catch_at(place, **settings):
    """Waits on the belt at x = place, and takes the cube that rides in between the fingers."""
    loop, _ = started((-0.2, 0), **settings)
    with closing(loop):
        while True:
            grip, cube = loop.reading[GRIP], loop.backend.truth()[CUBE]
            aim = loop.goal if loop.reading[HOLDING].item() else np.array([[place, 0, 0.02]])
            opening = 1 if cube[0, 0] > place + 0.02 and cube[0, 2] < 0.025 else -1
            step = loop.step(np.append(10 * (aim - grip), opening)[None])
            if len(step.finished):
                return step.ending(0)


def test_a_catch_counts_only_after_the_exit_and_within_the_window():
    assert catch_at(0.65, stage=2) == "success"
    assert catch_at(0.65, stage=3) == "early"
    assert catch_at(0.45, stage=3) == "success"
    assert catch_at(0.45, stage=3, pick_window=0.32) == "late"
    assert catch_at(0.53, stage=3, pick_window=0.32) == "success"


@pytest.mark.parametrize(("drift", "ending"), [(0.3, "left_before_exit"), (0.15, "missed")])
def test_a_cube_that_leaves_the_belt_in_the_tunnel_is_counted_apart(drift, ending):
    loop, _ = started((-0.2, drift), stage=3)
    with closing(loop):
        while not len((step := loop.step(STILL)).finished):
            pass
    assert step.ending(0) == ending


def test_a_window_needs_a_tunnel():
    with pytest.raises(InputError, match="stage=3"):
        set_up(TASK, settings={"pick_window": 0.3})


def test_the_same_seed_gives_the_same_episodes():
    with closing(set_up(TASK, settings={"stage": 2}).build(2)) as loop:
        runs = []
        for _ in range(2):
            loop.seed(1)
            loop.reset()
            runs.append([loop.step(np.full((2, 4), -0.3)).observation for _ in range(30)])
    assert np.array_equal(*runs)


def test_a_picture_shows_the_cube_until_the_tunnel_hides_it():
    def red(picture):
        return ((picture[..., 0] > 90) & (picture[..., 1] < 60)).sum()

    loop, _ = started((-0.375, 0), stage=3)
    with closing(loop):
        before = loop.render()
        for _ in range(12):
            loop.step(STILL)
        assert red(before) > 100 and red(loop.render()) == 0


def test_the_so100s_hand_is_kept_out_of_the_tunnel():
    with closing(set_up("so100/conveyor", settings={"stage": 3}).build()) as loop:
        loop.seed(0)
        loop.reset()
        for _ in range(15):
            loop.step(np.array([[0, -1, -0.3, 1]]))
        assert -0.05 < loop.backend.truth()[GRIP][0, 1] < -0.03


def test_the_emulated_so100_catches_a_cube_from_its_modbus_belt_and_leaves_it_stopped():
    seen = []

    def watch(loop):
        world = loop.backend.inner.inner.world
        seen.append((world.belt, world.belt.surface_speed, world.scene.cube[2]))

    (episode,) = run(
        plan("so100/conveyor", on="emulator", settings={"stage": 3}), 1, 3, watch=watch
    )
    belt, speed, height = seen[-1]
    assert episode.success and 0.025 < speed < 0.07 and height > 0.07 and not belt.running


def test_the_so100s_picture_shows_the_cube_until_the_tunnel_has_it():
    with closing(set_up("so100/conveyor", settings={"stage": 3}).build()) as loop:
        loop.seed(0)
        loop.reset()
        red = []
        for along in (0.0, 0.09):
            while SO100_CONVEYOR.on_belt(loop.backend.truth()[CUBE])[0, 0] < along:
                loop.step(np.zeros((1, 4)))
            picture = loop.render().astype(int)
            red.append(((picture[..., 0] > 120) & (picture[..., 1] < 60)).sum())
    assert red[0] > 500 and red[1] == 0
