"""Pandas in MuJoCo."""

from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from twinloop.core.arrays import Floats, Indices
from twinloop.robots.manipulator import Block
from twinloop.robots.panda import GAP_SPEED, TORQUES
from twinloop.robots.scene import BELT, CENTRE, JOINTS, MASS, TURN, Scene
from twinloop.twin.engine import Stepping
from twinloop.twin.panda.model_files import JOIN, SPLIT, urdf

NO_STAGE = mujoco.mjtStage.mjSTAGE_NONE.value
FINGER_FORCE = 45.0
FORCES = np.append(TORQUES, [FINGER_FORCE] * 2)
# A motor pulls with this gain times its shortfall in speed. Higher gains would need implicit
# integration, which the contact solver does not see: the cube then slips as the arm speeds up.
GAINS = np.append(TORQUES, [FINGER_FORCE / (GAP_SPEED / 2)] * 2)
# The inertia of each geared motor, as its joint feels it.
ARMATURES = [0.6] * 4 + [0.2] * 3 + [3.0] * 2
MOVING = len(GAINS)
HAND, CUBE = 1, 2


class MujocoPandas:
    def __init__(self, scene: Scene, size: int, stepping: Stepping) -> None:
        self._substeps, self._edge = stepping.substeps, scene.cube_edge
        self.model = _model(scene, stepping)
        self._batch = batch = Batch(self.model, size, nthread=1)
        self._positions, self._speeds = batch.bind("qpos"), batch.bind("qvel")
        self._controls = batch.bind("ctrl")
        cube, surface = self.model.body("cube").id, self.model.geom("surface").id
        self._mass = batch.expand("body_mass")[:, cube]
        self._inertia = batch.expand("body_inertia")[:, cube]
        self._belt = batch.expand("geom_surfacevel")[:, surface, :2]
        self._stand = batch.bind("mocap_pos")[:, 0], batch.bind("mocap_quat")[:, 0]

    def forget(self) -> None:
        self._batch.reset(stage=NO_STAGE)

    def place(self, rows: Indices, start: Floats) -> None:
        self._batch.reset(rows, stage=NO_STAGE)
        centre, turn, mass = start[:, CENTRE], start[:, TURN], start[:, MASS]
        self._positions[rows] = np.hstack([start[:, JOINTS] @ SPLIT, centre, turn])
        self._speeds[rows, MOVING : MOVING + 2] = self._belt[rows] = start[:, BELT]
        self._stand[0][rows], self._stand[1][rows] = centre, turn
        self._mass[rows], self._inertia[rows] = mass, mass[:, None] * self._edge**2 / 6

    def drive(self, speeds: Floats) -> tuple[Floats, Floats, Floats]:
        self._controls[:] = speeds @ SPLIT
        self._batch.step(nstep=self._substeps)
        angles, cube = self._positions[:, :MOVING] @ JOIN, self._positions[:, MOVING:].copy()
        return angles, self._speeds[:, :MOVING] @ JOIN, cube

    def close(self) -> None:
        """The batch holds only memory."""


def _model(scene: Scene, stepping: Stepping) -> Any:
    spec = mujoco.MjSpec.from_string(urdf())
    option, step = spec.option, stepping.duration / stepping.substeps
    spec.memory, spec.compiler.fusestatic = 1 << 18, False
    option.timestep, option.iterations, option.tolerance = step, stepping.solver_iterations, 1e-6
    option.integrator = mujoco.mjtIntegrator.mjINT_EULER
    # Without these, a cube creeps out from between the fingers.
    option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE.value
    # The real arm's controller carries its weight too.
    for body in spec.bodies[1:]:
        body.gravcomp = 1
    for joint, gain, force, armature in zip(spec.joints, GAINS, FORCES, ARMATURES, strict=True):
        joint.armature, joint.limited = armature, mujoco.mjtLimited.mjLIMITED_FALSE
        joint.actfrcrange = (-force, force)
        spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_velocity(
            gain
        )
    for geom in spec.geoms:
        geom.contype, geom.conaffinity = HAND, 0
    left, right = (joint.name for joint in spec.joints[-2:])
    spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=left, name2=right)

    world, fixed = spec.worldbody, {"contype": 0, "conaffinity": HAND | CUBE}
    # A surface that moves in the model can be given another velocity for each episode.
    plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (1, 1, 1), "surfacevel": np.eye(6)[0]}
    world.add_geom(name="surface", **plane, **fixed)
    for block in scene.obstacles:
        _add_block(world, block, **fixed)
    stand = world.add_body(mocap=True)
    if scene.stand:
        _add_block(stand, scene.stand, **fixed)
    cube = world.add_body(name="cube")
    cube.add_freejoint()
    _add_block(cube, scene.cube, mass=0.3, contype=CUBE, conaffinity=HAND)
    # The stiffest contact that this time step keeps stable.
    for part in (*spec.geoms, *spec.equalities):
        part.solref, part.solimp[:2] = (2 * step, 1), (0.98, 0.995)
    return spec.compile()


def _add_block(body: Any, block: Block, **more: object) -> None:
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=block.centre, size=block.size / 2, **more)
