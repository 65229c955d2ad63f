"""The arm, the cube and the bin in MuJoCo, as one unit has them, and as its camera sees them."""

import mujoco
import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.rotations import from_rotation_vector, from_yaw, multiply, to_matrix
from twinloop.emulator.arm.frames import Boxes, Card
from twinloop.emulator.arm.unit import Hidden
from twinloop.robots.arm.belt import Belt
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.table import BIN_HEIGHT, BIN_SPAN, BIN_WALL, CUBE_EDGE
from twinloop.twin.arm.model_files import FINGERS, mjcf
from twinloop.vision.props import BIN_ID, BIN_MARKER, CUBE_IDS, FACE_SHARE, FLAG_REACH

SOLVER_ITERATIONS = 50
# Without these, friction is a little viscous, and a cube that is held for long creeps.
NO_SLIP_ITERATIONS = 4
# The mean radius of a 14 mm fingertip's patch. MuJoCo may find one point of contact on each
# finger, and with no friction against twisting, the cube would then swing out.
PAD_RADIUS = 0.0035
# The belt's top is this far above the table, so that a cube on it touches the belt alone.
BELT_TOP, BELT_FRICTION = 0.0003, 0.9
# Reflectances.
ARM_SHADE, CUBE_SHADE, BIN_SHADE, BELT_SHADE = 0.3, 0.9, 0.15, 0.08

_QUARTER = np.pi / 2
# From the top face to each of the six, every marker a different way round.
_TO_FACES = multiply(
    from_rotation_vector(
        _QUARTER * np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [2, 0, 0.0]])
    ),
    from_yaw(_QUARTER * np.arange(6.0)),
)
_FACES = to_matrix(_TO_FACES)
# The flag is on the bin's left wall, and its print's left edge is toward the bin.
_FLAG_PLACE = np.array([0, (BIN_SPAN + BIN_WALL) / 2 + FLAG_REACH, BIN_HEIGHT])
_FLAG_TURN = to_matrix(from_yaw(np.array([-_QUARTER])))[0]


class Scene:
    def __init__(self, arm: Arm, hidden: Hidden, time_step: float, belt: Belt | None) -> None:
        spec = mujoco.MjSpec.from_string(mjcf(arm, time_step, SOLVER_ITERATIONS))
        spec.option.noslip_iterations = NO_SLIP_ITERATIONS
        if belt is not None:
            _add_belt(spec, belt)
        self.model = model = spec.compile()
        self.data = mujoco.MjData(model)
        count, links = len(arm.joints), [model.body(name).id for name in arm.joint_names]
        self._cube, self._bin = model.body("cube").id, model.body("bin").id
        scales = np.append(hidden.mass_scale, hidden.cube_mass_scale)
        model.body_mass[[*links, self._cube]] *= scales
        model.body_inertia[[*links, self._cube]] *= scales[:, None]
        model.body_pos[links] += hidden.origin_errors
        model.dof_frictionloss[:count] *= hidden.dry_friction_scale
        model.jnt_range[:count] = hidden.stops.T
        model.geom("table").friction[0] = hidden.table_friction
        for finger in FINGERS:
            pad = model.geom(finger)
            pad.friction[:2], pad.condim[0] = hidden.finger_friction * np.array([1, PAD_RADIUS]), 4
        mujoco.mj_setConst(model, self.data)
        self.angles, self.speeds = self.data.qpos[:count], self.data.qvel[:count]
        self._cube_pose, self._cube_speeds = self.data.qpos[count:], self.data.qvel[count:]
        self._boxes = np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_BOX)
        bodies = model.geom_bodyid[self._boxes]
        self._belt = model.geom("belt").id if belt else None
        self._shades = np.select(
            [bodies == self._cube, bodies == self._bin, self._boxes == self._belt],
            [CUBE_SHADE, BIN_SHADE, BELT_SHADE],
            ARM_SHADE,
        )

    @property
    def cube(self) -> Floats:
        """Its centre."""
        return self._cube_pose[:3].copy()

    @property
    def cube_speed(self) -> float:
        return float(np.linalg.norm(self._cube_speeds[:3]))

    @property
    def bin(self) -> Floats:
        """x, y, z and yaw."""
        w, _, _, z = self.data.mocap_quat[0]
        return np.append(self.data.mocap_pos[0], 2 * np.arctan2(z, w))

    def put_cube(self, centre: Floats, orientation: Floats, face_up: int = 0) -> None:
        turned = multiply(orientation[None], _TO_FACES[face_up : face_up + 1])[0]
        self._cube_pose[:], self._cube_speeds[:] = (*centre, *turned), 0

    def put_bin(self, pose: Floats) -> None:
        self.data.mocap_pos[0], self.data.mocap_quat[0] = pose[:3], from_yaw(pose[3:])[0]

    def move_belt(self, speed: float) -> None:
        self.model.geom_surfacevel[self._belt, 0] = speed

    def snapshot(self) -> tuple[Boxes, list[Card]]:
        data, boxes = self.data, self._boxes
        rotations = data.geom_xmat[boxes].reshape(-1, 3, 3)
        shapes = Boxes(data.geom_xpos[boxes], rotations, self.model.geom_size[boxes], self._shades)
        faces = data.xmat[self._cube].reshape(3, 3) @ _FACES
        centres = data.xpos[self._cube] + faces[:, :, 2] * (CUBE_EDGE / 2)
        velocity = self._cube_speeds[:3].copy()
        cards = [
            Card(marker_id, centre, face, FACE_SHARE * CUBE_EDGE, velocity)
            for marker_id, centre, face in zip(CUBE_IDS, centres, faces, strict=True)
        ]
        turn = data.xmat[self._bin].reshape(3, 3)
        flag = data.xpos[self._bin] + turn @ _FLAG_PLACE
        return shapes, [Card(BIN_ID, flag, turn @ _FLAG_TURN, BIN_MARKER, np.zeros(3)), *cards]


def _add_belt(spec: mujoco.MjSpec, belt: Belt) -> None:
    table, box = spec.geom("table"), mujoco.mjtGeom.mjGEOM_BOX
    solid = {"conaffinity": table.conaffinity, "priority": table.priority}
    spec.worldbody.add_geom(
        name="belt",
        type=box,
        pos=(*belt.centre, 0),
        quat=from_yaw(np.array([belt.heading]))[0],
        size=(belt.length / 2, belt.width / 2, BELT_TOP),
        friction=(BELT_FRICTION, *table.friction[1:]),
        # MuJoCo leaves moving surfaces out of a model that has none at first.
        surfacevel=(1e-9, 0, 0, 0, 0, 0),
        **solid,
    )
    for part in belt.tunnel:
        spec.worldbody.add_geom(
            type=box,
            pos=part.centre,
            quat=from_rotation_vector(np.array([[0, part.pitch, 0]]))[0],
            size=np.divide(part.size, 2),
            **({} if part.kind == "shell" else solid),
        )
