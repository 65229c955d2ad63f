"""Arms in MuJoCo, which models the servos itself."""

import mujoco
import numpy as np
from mujoco.batch import Batch

from twinloop.core.arrays import Flags, Floats, Indices
from twinloop.core.rotations import from_yaw
from twinloop.robots.arm.description import Arm
from twinloop.robots.arm.table import START_BIN, START_CUBE, START_JOINTS
from twinloop.twin.arm.engine import TableState
from twinloop.twin.arm.model_files import FINGERS, mjcf
from twinloop.twin.arm.variation import ArmVariation
from twinloop.twin.engine import Stepping
from twinloop.twin.mujoco_engine import Window

NO_STAGE = mujoco.mjtStage.mjSTAGE_NONE.value


class MujocoArms:
    def __init__(self, arm: Arm, size: int, stepping: Stepping, window: bool) -> None:
        self._substeps, self._joints = stepping.substeps, len(arm.joints)
        text = mjcf(arm, stepping.duration / stepping.substeps, stepping.solver_iterations)
        self.model = mujoco.MjModel.from_xml_string(text)
        self.batch = Batch(self.model, size, nthread=1)
        # The joints come first, then the cube's position and orientation.
        self._positions, self._controls = self.batch.bind("qpos"), self.batch.bind("ctrl")
        self._contacts = self.batch.bind("sensordata")
        self._links = np.array([self.model.body(name).id for name in arm.joint_names])
        self._fingers = np.array([self.model.geom(name).id for name in FINGERS])
        self._window = Window(self.model) if window else None

    def forget(self) -> None:
        self.batch.reset(stage=NO_STAGE)

    def place(self, rows: Indices, start: Floats, variation: ArmVariation) -> None:
        batch, model, joints = self.batch, self.model, self._joints
        batch.reset(rows, stage=NO_STAGE)
        cube, walls = start[:, START_CUBE], start[:, START_BIN]
        self._positions[rows] = np.hstack(
            [start[:, START_JOINTS], cube[:, :3], from_yaw(cube[:, 3])]
        )
        batch.bind("mocap_pos")[rows, 0] = walls[:, :3]
        batch.bind("mocap_quat")[rows, 0] = from_yaw(walls[:, 3])

        volts, each = variation.voltage_scale[rows], rows[:, None]
        stiffness = model.actuator_gainprm[:, 0] * volts
        batch.expand("actuator_gainprm")[rows, :, 0] = stiffness
        batch.expand("actuator_biasprm")[rows, :, 1] = -stiffness
        batch.expand("actuator_forcerange")[rows] = model.actuator_forcerange * volts[:, None]
        friction = model.dof_frictionloss[:joints] * variation.joint_friction_scale[rows]
        batch.expand("dof_frictionloss")[rows, :joints] = friction
        masses, cube_id = batch.expand("body_mass"), model.body("cube").id
        masses[each, self._links] = model.body_mass[self._links] * variation.mass_scale[rows]
        scale = variation.cube_mass_scale[rows]
        masses[rows, cube_id] = model.body_mass[cube_id] * scale[:, 0]
        batch.expand("body_inertia")[rows, cube_id] = model.body_inertia[cube_id] * scale
        sliding = batch.expand("geom_friction")[:, :, 0]
        sliding[each, self._fingers] = variation.finger_friction[rows]
        sliding[rows, model.geom("table").id] = variation.table_friction[rows, 0]

    def drive(self, targets: Floats) -> TableState:
        self._controls[:] = targets
        self.batch.step(nstep=self._substeps)
        table = self._positions.copy()
        if self._window is not None:
            self._window.show(table[0])
        return TableState(table[:, :-7], table[:, -7:-4], table[:, -4:])

    def fingers_on_cube(self) -> Flags:
        return self._contacts > 0

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
