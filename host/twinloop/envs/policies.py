"""Policies by name or by file, each with the settings that it needs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from twinloop.control.controllers import OpenLoop, Steering
from twinloop.control.keyframes import read_gait
from twinloop.control.trot import BRISK_STYLE, MOVES, REFERENCE_STYLE, trot
from twinloop.core.arrays import Floats, Indices
from twinloop.core.errors import InputError
from twinloop.core.names import choices
from twinloop.core.policy_file import POLICY_NAME, PolicyFile, read_policy
from twinloop.core.seams import Controller, Policy
from twinloop.envs.assembly import Setup
from twinloop.envs.catalogue import find_task
from twinloop.envs.loop import Loop
from twinloop.tasks.ant import adapter

SHIPPED = "shipped"
GAITS = {
    "reference-gait": "The reference robot's open-loop trot.",
    "gait": "A longer trot that steers to the goal by the camera.",
    **dict.fromkeys(MOVES, "An open-loop keyframe gait."),
}
POLICIES = {SHIPPED: "The trained policy that comes with the task.", **GAITS}
# Gaits act on every frame, over the joints' whole range.
GAIT_DEFAULTS = {"frames_per_action": 1, "hip_range": math.pi, "knee_range": math.pi}


class Scripted:
    """A controller as a Policy. It works from the loop's Reading, under any adapter."""

    def __init__(self, controller: Controller, loop: Loop) -> None:
        self._controller, self._loop = controller, loop

    def reset(self, rows: Indices) -> None:
        self._controller.reset(rows)

    def act(self, observation: Floats) -> Floats:
        loop = self._loop
        command = self._controller.command(loop.reading, loop.goal, loop.dt)
        return loop.adapter.action_for(command).reshape(*observation.shape[:-1], -1)


@dataclass(frozen=True)
class Plan:
    """A policy and a setup that are known to fit, before any hardware is opened."""

    setup: Setup
    policy_name: str
    policy_for: Callable[[Loop], Policy]


def plan(
    task: str,
    policy: str | Path = SHIPPED,
    on: str = "twin",
    settings: Mapping[str, object] | None = None,
    rig: Path | None = None,
) -> Plan:
    """`policy` is a name, a gait file, a policy file, or the folder of a training run."""
    name = str(policy)
    if name in GAITS or name.lower().endswith((".yaml", ".yml")):
        setup = Setup(task, on, settings, rig, GAIT_DEFAULTS)
        controller_for = _controller(name, setup)
        return Plan(setup, name, lambda loop: Scripted(controller_for(loop.size), loop))
    setup, saved = load_network(task, policy, on, settings, rig)
    return Plan(setup, name, lambda loop: saved.network())


def load_network(
    task: str, policy: str | Path, on: str, settings: Mapping[str, object] | None, rig: Path | None
) -> tuple[Setup, PolicyFile]:
    """The setup takes on the policy's adapter settings, and is refused if it still differs."""
    path = find_task(task).shipped_policy if policy == SHIPPED else Path(policy)
    if path.is_dir():
        path /= POLICY_NAME
    if policy in GAITS:
        raise InputError(f"'{policy}' is a hand-made gait, and a trained policy is needed here.")
    if not path.suffix and not path.exists():
        raise InputError(f"There is no policy or file '{policy}'. {choices(str(policy), POLICIES)}")
    saved = read_policy(path)
    made_for = saved.header.interface.adapter
    ours = (made_for.name, made_for.version) == (adapter.NAME, adapter.VERSION)
    setup = Setup(task, on, settings, rig, made_for.parameters if ours else None)
    saved.header.interface.require(setup.interface, f"The policy {path}")
    return setup, saved


def _controller(name: str, setup: Setup) -> Callable[[int], Controller]:
    robot = setup.robot
    if name == "gait":
        return lambda size: Steering(robot, size)
    if name == "reference-gait":
        gait = trot(robot, REFERENCE_STYLE, MOVES["forward"])
    elif name in MOVES:
        gait = trot(robot, BRISK_STYLE, MOVES[name])
    else:
        gait = read_gait(Path(name), robot)
    scaled = gait.scaled(robot.is_hip, setup.settings.episode.gait_hip_scale)
    return lambda size: OpenLoop(scaled, size)
