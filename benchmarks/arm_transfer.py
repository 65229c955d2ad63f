"""A policy on emulated arms, judged by where the cube really ends up.

python benchmarks/arm_transfer.py [POLICY] [--task so100/grasp] [--units 10] [--episodes-each 10]
"""

import argparse
from collections import Counter
from contextlib import closing

import numpy as np
from measure import report

from twinloop.envs.policies import plan
from twinloop.envs.runner import play
from twinloop.robots.arm.table import CUBE_RESTING, over_bin
from twinloop.robots.conveyor import SO100_CONVEYOR
from twinloop.tasks.arm.rewards import LIFTED
from twinloop.tasks.arm.tasks import ON_THE_FLOOR, SETTLED_SPEED
from twinloop.tasks.conveyor.task import GOAL_RADIUS

# An estimate is allowed the error of a calibrated arm, in metres.
ALLOWANCE = 0.015


def placed(scene) -> bool:
    lying = scene.cube[2] < ON_THE_FLOOR and scene.cube_speed < SETTLED_SPEED
    return lying and over_bin(scene.cube[None], scene.bin[None])[0]


def lifted(scene) -> bool:
    return scene.cube[2] > CUBE_RESTING + LIFTED - ALLOWANCE


def at_goal(scene) -> bool:
    return np.linalg.norm(scene.cube - SO100_CONVEYOR.goal) < GOAL_RADIUS + ALLOWANCE


REALLY = {"so100/pick-place": placed, "so100/grasp": lifted, "so100/conveyor": at_goal}


def endings(task: str, policy, episodes: int, seed: int, **settings) -> Counter:
    """The task sees only what the camera and the servos say. This also looks at the cube."""
    chosen, found = plan(task, policy, "emulator", settings), Counter()
    with closing(chosen.setup.build()) as loop:
        loop.seed(seed)
        emulated = loop.backend
        while hasattr(emulated, "inner"):
            emulated = emulated.inner
        for episode in play(loop, chosen.policy_for(loop), episodes):
            mistaken = episode.success and not REALLY[task](emulated.world.scene)
            found["mistaken" if mistaken else episode.fault or episode.ending] += 1
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", nargs="?", default="shipped")
    parser.add_argument("--task", choices=REALLY, default="so100/pick-place")
    parser.add_argument("--episodes-each", type=int, default=10)
    parser.add_argument("--units", type=int, default=10)
    # Nothing was tuned on these units.
    parser.add_argument("--first-unit", type=int, default=300)
    parser.add_argument("--robot", default="so100")
    parser.add_argument("--stage", type=int, help="of the conveyor")
    given, total = parser.parse_args(), Counter()
    more = {"robot": given.robot} | ({"stage": given.stage} if given.stage else {})
    for unit in range(given.first_unit, given.first_unit + given.units):
        own = endings(given.task, given.policy, given.episodes_each, unit, unit=unit, **more)
        print(f"unit {unit}: {dict(own)}", flush=True)
        total += own
    figure = f"{total['success']} of {total.total()}"
    report(f"{given.task}, emulated", figure, "90%", total["success"] >= 0.9 * total.total())
