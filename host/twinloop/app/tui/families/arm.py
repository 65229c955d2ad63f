"""The SO-100 in the UI: its table from above and from behind, its keys, and its setting up."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np

from twinloop.app.tui.canvas import Canvas, Ground, Ink, Point
from twinloop.app.tui.families.base import Chore, Family, Gauge, Keys
from twinloop.app.tui.messages import Moment
from twinloop.control.arm.driving import CLOSE, OPEN, ArmDriving
from twinloop.core.arrays import Floats
from twinloop.core.channels import BIN, CUBE, CUBE_SIGHTING, GRIP, HOLDING, JOINT_ANGLES, Reading
from twinloop.core.rotations import in_frame
from twinloop.core.seams import Backend
from twinloop.envs.arm.setup import ArmSetup
from twinloop.robots.arm.kinematics import HAND, JAW, ArmKinematics, box_points
from twinloop.robots.arm.table import BIN_HEIGHT, BIN_SPAN, CUBE_EDGE, SPAWN
from twinloop.robots.chain import Frames

if TYPE_CHECKING:
    from twinloop.hardware.arm.backend import ArmBackend

# In metres. The table is seen as from behind the arm, with the heights in a strip below it.
HALF_WIDTH, DEPTH, TABLE_LINE, HEIGHTS = 0.31, 0.52, -0.28, 0.2
SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) / 2
BIN_SECTION = np.array([[0, 1, 1], [0, 1, 0], [0, -1, 0], [0, -1, 1]]) * (
    0,
    BIN_SPAN / 2,
    BIN_HEIGHT,
)


class Arm(Family):
    setup: ArmSetup
    map_title = "Table, and heights"
    gauges_title = "Joints"
    extent = (-HALF_WIDTH, TABLE_LINE, HALF_WIDTH, DEPTH)
    keys = (
        Keys(("w", "a", "s", "d"), "wasd", "Move"),
        Keys(("up", "down"), "\N{UPWARDS ARROW}\N{DOWNWARDS ARROW}", "Height"),
        Keys((OPEN, CLOSE), f"{OPEN} {CLOSE}", "Jaws"),
    )
    # A Cartesian action cannot jog one joint.
    roaming_defaults: ClassVar = {"actions": "joints", "frames_per_action": 1}

    def __init__(self, setup: ArmSetup) -> None:
        super().__init__(setup)
        self.folds = setup.on != "twin"
        self._arm, self._kinematics = setup.arm, ArmKinematics(setup.arm)

    @classmethod
    def chores(cls, task: str) -> tuple[Chore, ...]:
        chores = (
            Chore(
                "Rig file",
                "Finds the servo bus and the camera, and writes a rig file for you to check.",
                ("init",),
                device_only=True,
            ),
            Chore(
                "Ids",
                "Gives each new servo its id. You plug them in one at a time.",
                ("calibrate", "ids"),
            ),
            Chore(
                "Joints",
                "You move the limp arm by hand, to its middle and to each stop.",
                ("calibrate", "servos"),
                "servos.toml",
            ),
            Chore(
                "Camera",
                "Measures the lens while you show it the printed board. Nothing moves.",
                ("calibrate", "camera"),
                "camera.toml",
            ),
            Chore(
                "Table",
                "Finds where the camera is. You hand the arm the cube, and it moves it about.",
                ("calibrate", "table"),
                "table.toml",
            ),
            Chore("Doctor", "Checks the servos, camera and markers. Nothing moves.", ("doctor",)),
            Chore(
                "Release",
                "Lets go of an arm that a crash has left holding. Support it first.",
                ("release",),
                device_only=True,
            ),
        )
        return tuple(replace(chore, robot="so100") for chore in chores)

    def draw(self, canvas: Canvas, moment: Moment | None, trail: Sequence[Point]) -> None:
        canvas.shade((-HALF_WIDTH, 0, HALF_WIDTH, DEPTH), Ground.FLOOR)
        canvas.line(_from_above(SPAWN.mean(axis=0) + SQUARE * np.ptp(SPAWN, axis=0)), Ink.GRID)
        canvas.line([(-HALF_WIDTH, TABLE_LINE), (HALF_WIDTH, TABLE_LINE)], Ink.GRID)
        canvas.line(trail, Ink.TRAIL)
        if moment is not None:
            self._draw_props(canvas, moment)
        self._draw_arm(canvas, self._frames(moment))

    def position(self, moment: Moment) -> Point | None:
        grip = moment.reading.get(GRIP.name)
        return _from_above(np.array([grip]))[0] if grip else None

    def place_at(self, point: Point) -> Point | None:
        across, up = point
        return (up, -across) if up > 0 else None

    def caption(self, moment: Moment) -> str:
        x, y, z = self._frames(moment).point(HAND, self._arm.hand.grip)[0]
        holding = "   holding" * any(moment.reading.get(HOLDING.name, ()))
        return f"grip x {x:6.3f} m   y {y:z6.3f} m   z {z:6.3f} m{holding}"

    def gauges(self, moment: Moment | None) -> list[Gauge]:
        return [
            Gauge.of_angle(_short(joint.name), angle, *joint.limits)
            for joint, angle in zip(self._arm.joints, self._angles(moment), strict=True)
        ]

    def pilot(self) -> ArmDriving:
        return ArmDriving(self._arm)

    def halt(self, backend: Backend) -> None:
        if self.folds:
            self._device(backend).hold()

    def watch_reset(self, backend: Backend, watch: Callable[[Reading], None]) -> None:
        if self.folds:
            self._device(backend).watch_reset = watch

    def at_rest(self, backend: Backend, reading: Reading) -> Reading:
        if not self.folds:
            return reading
        angles = self._device(backend).driver.link.state.angles
        return replace(reading, values={**reading.values, JOINT_ANGLES: angles[None]})

    def _device(self, backend: Any) -> "ArmBackend":
        inner = backend.inner
        return cast("ArmBackend", inner.device if self.setup.on == "emulator" else inner)

    def _angles(self, moment: Moment | None) -> Sequence[float]:
        return moment.reading[JOINT_ANGLES.name] if moment else self._arm.start.tolist()

    def _frames(self, moment: Moment | None) -> Frames:
        return self._kinematics.frames(np.array([self._angles(moment)]))

    def _draw_props(self, canvas: Canvas, moment: Moment) -> None:
        reading = moment.reading
        if bin_pose := reading.get(BIN.name):
            canvas.line(_from_above(_footprint(bin_pose, BIN_SPAN)), Ink.GOAL)
            canvas.line(_from_behind(BIN_SECTION + bin_pose[:3]), Ink.GOAL)
        # On the way to the start there is only the camera's word for it.
        if cube := reading.get(CUBE.name) or reading.get(CUBE_SIGHTING.name):
            canvas.polygon(_from_above(_footprint(cube, CUBE_EDGE)), Ink.OBJECT)
            face = np.insert(SQUARE * CUBE_EDGE, 0, 0, axis=1) + cube[:3]
            canvas.polygon(_from_behind(face), Ink.OBJECT)
        if moment.waypoint:
            canvas.cross(_from_above(np.array([moment.waypoint]))[0], 0.012, Ink.ACCENT)

    def _draw_arm(self, canvas: Canvas, frames: Frames) -> None:
        links = np.vstack([frames.origins[0, 0] * (1, 1, 0), frames.origins[0]])
        canvas.line(_from_above(links), Ink.BODY, 0.016)
        canvas.disc(_from_above(links)[0], 0.03, Ink.BODY)
        canvas.line(_from_behind(links[HAND - 1 :]), Ink.BODY, 0.016)
        for link in (HAND, JAW):
            (finger,) = (box for box in self._arm.joints[link].boxes if box.kind == "finger")
            tip = frames.points(link, box_points(finger, np.array([[0.5, 0, 0]])))[0]
            for seen in (_from_above, _from_behind):
                canvas.line(seen(np.vstack([frames.origins[0, link], tip])), Ink.ACCENT)


def _footprint(pose: Sequence[float], edge: float) -> Floats:
    return in_frame(SQUARE * edge, np.full(len(SQUARE), -pose[3])) + pose[:2]


def _from_above(points: Floats) -> list[Point]:
    return [(-y, x) for x, y, *_ in points.tolist()]


def _from_behind(points: Floats) -> list[Point]:
    """What is higher than the strip stays at its top."""
    return [(-y, TABLE_LINE + min(z, HEIGHTS)) for _, y, z in points.tolist()]


def _short(joint: str) -> str:
    first, _, last = joint.partition("_")
    return last if last in ("pan", "lift", "roll") else first
