"""Stands the robot in several places, and takes pictures of it there."""

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from twinloop.calibration.arena.fit import Known
from twinloop.calibration.arena.survey import Survey, survey
from twinloop.calibration.bench import Bench
from twinloop.calibration.watching import watch
from twinloop.control.homing import WalkHome
from twinloop.core.arrays import Image
from twinloop.core.channels import JOINT_TARGETS
from twinloop.core.errors import OperatorNeeded
from twinloop.hardware.connect import connect
from twinloop.hardware.device import DeviceBackend

# In shares of the arena, clear of its walls. The last leaves the robot in the middle.
STOPS = np.array([[0.25, 0.3], [0.75, 0.3], [0.75, 0.7], [0.25, 0.7], [0.5, 0.5]])
# Seconds: for a webcam's exposure to settle, for the body to stop rocking, and of pictures.
WARM_UP, SETTLE_TIME, HOLD_TIME = 1.0, 0.5, 0.4

log = logging.getLogger(__name__)


def tour(bench: Bench, known: Known, walk: bool, report: Callable[[float], None]) -> Survey:
    """`report` is told the share that is done."""
    calibrations = bench.calibrations(ignoring="arena")
    # A first look with the servos off gives a layout good enough to walk by.
    with closing(bench.open_camera()) as camera:
        looks = watch(camera, bench.clock, WARM_UP + HOLD_TIME, bench.frame_time)
        images = [look.image for look in looks if look.progress * (WARM_UP + HOLD_TIME) >= WARM_UP]
    rough = survey(calibrations.camera_model, images, known).file
    parts = bench.parts(
        replace(calibrations, layout=rough.layout, marker_height=rough.marker_height)
    )
    arena = rough.arena
    with closing(connect(parts, bench.robot, arena, bench.frame_time, frozenset())) as device:
        images, walker = _standing(bench, device), WalkHome(device, bench.robot, arena)
        try:
            for index, stop in enumerate(STOPS if walk else ()):
                report(index / len(STOPS))
                goal = np.append(stop * (arena.length, arena.width), 0)
                walker.to_start(np.arange(1), goal[None])
                images += _standing(bench, device)
        except OperatorNeeded as error:
            log.warning("%s Going on with the places that it reached.", error)
    return survey(calibrations.camera_model, images, known)


def _standing(bench: Bench, device: DeviceBackend) -> list[Image]:
    """Pictures taken while the servos hold it up: limp, it may sag."""
    began, frames = bench.clock.now(), {}
    while bench.clock.now() - began < SETTLE_TIME + HOLD_TIME:
        reading = device.step({JOINT_TARGETS: bench.robot.standing[None]})
        frame = device.feed.frame
        if frame is not None and not reading.faults and reading.time - began > SETTLE_TIME:
            frames[frame.time] = frame.image
    if not frames:
        fault = reading.faults.get(0, "The camera sent no frames.")
        raise OperatorNeeded(f"The robot cannot be seen standing. {fault}")
    return list(frames.values())
