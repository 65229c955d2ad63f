"""Learns from logged attempts whether closing the fingers would take the cube."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from twinloop.control.planning.grasp_check import (
    MISFIT_SIZE,
    check_interface,
    misfit,
    within_tolerances,
)
from twinloop.core.arrays import Flags, Floats
from twinloop.core.channels import CUBE, JOINT_ANGLES, JOINT_TARGETS
from twinloop.core.episode_log import noticing_damage, stream_log
from twinloop.core.errors import InputError
from twinloop.core.log_files import log_files
from twinloop.envs.residual.guided import GuidedSetup
from twinloop.learn.behaviour import Behaviour
from twinloop.learn.job import Job, Trained
from twinloop.learn.run_folder import RunFolder
from twinloop.robots.scene import CUBE_TILT

FEWEST_OF_EACH, HELD_OUT = 20, 0.2
HIDDEN, UPDATES, LEARNING_RATE, WEIGHT_DECAY = 32, 400, 0.02, 1e-4
# Bounds on what sets the scale of an input.
SMALLEST_SCALE, HOPELESS = 0.05, 2.0


def train(job: Job) -> Trained:
    began, (setup, _), out = time.monotonic(), job.set_up(), RunFolder(job.out).policy
    assert isinstance(setup, GuidedSetup)
    if not job.logs:
        raise InputError("A grasp check learns from --logs, which 'twinloop run --out' writes.")
    if out.exists():
        raise InputError(f"{out} exists already. Choose another --out.")
    attempts = [attempt for path in log_files(job.logs) for attempt in _attempts(path, setup)]
    features = np.reshape([attempt[0] for attempt in attempts], (-1, MISFIT_SIZE))
    took = np.array([attempt[1] for attempt in attempts], dtype=bool)
    if min(took.sum(), (~took).sum()) < FEWEST_OF_EACH:
        raise InputError(
            f"The logs hold {took.sum()} good attempts and {(~took).sum()} failed ones, and a "
            f"check needs {FEWEST_OF_EACH} of each. Log --policy planner at a few perturbations."
        )
    held_out = np.random.default_rng(job.seed).permutation(len(took)) < HELD_OUT * len(took)
    check = _fit(features[~held_out], took[~held_out], job.seed)
    interface = check_interface(setup.manipulator, setup.frame_rate)
    check.policy(interface, job.provenance(setup)).save(out)
    verdicts = {
        "accuracy": check.network().act(features)[:, 0] > 0,
        "geometric_accuracy": within_tolerances(features),
    }
    figures = {name: float((said == took)[held_out].mean()) for name, said in verdicts.items()}
    remark = (
        f"On {held_out.sum()} attempts that were held out, it is right in "
        f"{figures['accuracy']:.0%}, the geometric one in {figures['geometric_accuracy']:.0%}."
    )
    return Trained(
        out,
        setup.label,
        time.monotonic() - began,
        sum(attempt[2] for attempt in attempts),
        curve=(),
        resumed=False,
        figures={"attempts": len(took), **figures},
        remarks=(remark,),
        options=("--set", "grasp_check=learned", "--set", f"check_file={out}"),
    )


def _attempts(path: Path, setup: GuidedSetup) -> Iterator[tuple[Floats, bool, float]]:
    """How the hand stood as it was first told to close, the outcome, and the episode's seconds."""
    run, episodes = stream_log(path)
    arm, edge = setup.manipulator, setup.bench.scene.cube_edge
    with noticing_damage(path):
        if run["task"] != setup.entry.name:
            raise InputError(f"{path} shows {run['task']}, not {setup.entry.name}.")
        for episode in episodes:
            if episode.end is None or episode.end["fault"]:
                continue
            for before, step in zip([episode.start, *episode.steps], episode.steps, strict=False):
                if arm.opening(np.array([step["applied"][JOINT_TARGETS.name]])).item() < 0.9:
                    logged = before["reading"]
                    wanted = (JOINT_ANGLES, CUBE, CUBE_TILT)
                    sensed = {c: np.array([logged[c.name]]) for c in wanted if c.name in logged}
                    yield (
                        misfit(arm, edge, sensed)[0],
                        episode.end["success"],
                        episode.end["seconds"],
                    )
                    break


def _fit(features: Floats, took: Flags, seed: int) -> Behaviour:
    import torch

    from twinloop.learn.networks import Actor, descend, prepare_torch

    prepare_torch(seed)
    scale = np.maximum(features.clip(-HOPELESS, HOPELESS).std(axis=0), SMALLEST_SCALE)
    check = Actor([MISFIT_SIZE, HIDDEN, 1], "tanh", "tanh", 1)
    check.scale.copy_(torch.tensor(scale))
    network = check.layers
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    inputs, labels = torch.tensor(features / scale).float(), torch.tensor(took[:, None]).float()
    for _ in range(UPDATES):
        logits = network(inputs)
        descend(optimiser, torch.nn.functional.binary_cross_entropy_with_logits(logits, labels))
    return check.behaviour()
