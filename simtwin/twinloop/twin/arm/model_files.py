"""An arm's description as URDF for PyBullet, and with its table as MJCF for MuJoCo."""

from xml.etree.ElementTree import Element, tostring

import numpy as np

from twinloop.core.rotations import from_rotation_vector, to_matrix, yaw_pitch_roll
from twinloop.robots.arm.description import Arm, ArmJoint, Box
from twinloop.robots.arm.table import (
    BIN_CENTRE,
    BIN_WALLS,
    CUBE_EDGE,
    CUBE_MASS,
    CUBE_RESTING,
    SPAWN,
)
from twinloop.robots.urdf import add, urdf_link

ARM_COLOUR, CUBE_COLOUR = (0.93, 0.55, 0.15, 1), (0.8, 0.18, 0.16, 1)
BIN_COLOUR, TABLE_COLOUR = (0.2, 0.42, 0.75, 1), (0.87, 0.82, 0.73, 1)
TUNNEL_COLOUR = (0.25, 0.3, 0.38, 1)
FINGERS = ("fixed_finger", "moving_finger")
# URDF has no rotors. The first two links get the inertia of theirs, and each further link this
# share of the last one's: Bullet's solver converges only if a link outweighs those that it carries.
ROTOR_TAPER = 0.3


def urdf(arm: Arm, visible: bool) -> str:
    """Without visual shapes it loads several times as fast."""
    root = Element("robot", name=arm.name)
    _urdf_boxes(urdf_link(root, "base", 0, (0, 0, 0), (0, 0, 0)), (arm.base,), visible)
    for index, joint in enumerate(arm.joints):
        rotor = arm.servo.armature * ROTOR_TAPER ** max(index - 1, 0)
        # A disc on the joint's axis: Bullet rejects inertia about one axis alone.
        inertia = tuple(joint.inertia + rotor * (1 + np.abs(joint.axis)) / 2)
        link = urdf_link(root, joint.name, joint.mass, joint.centre_of_mass, inertia)
        _urdf_boxes(link, joint.boxes, visible)
        # Commands are limited before they get here, so the solver is spared the limits.
        hinge = add(root, "joint", name=joint.name, type="continuous")
        add(hinge, "parent", link=("base", *arm.joint_names)[index])
        add(hinge, "child", link=joint.name)
        add(hinge, "origin", xyz=joint.origin, rpy=yaw_pitch_roll(to_matrix(_turn(joint)))[0, ::-1])
        add(hinge, "axis", xyz=joint.axis)
    return tostring(root, encoding="unicode")


def _urdf_boxes(link: Element, boxes: tuple[Box, ...], visible: bool) -> None:
    for box in boxes:
        for role in ["collision"] * (box.kind != "shell") + ["visual"] * visible:
            holder = add(link, role)
            add(holder, "origin", xyz=box.centre, rpy=(0, box.pitch, 0))
            add(add(holder, "geometry"), "box", size=box.size)
            if role == "visual":
                add(add(holder, "material", name="arm"), "color", rgba=ARM_COLOUR)


def mjcf(arm: Arm, time_step: float, solver_iterations: int = 20) -> str:
    """Joints and actuators have the servos' names. "cube" is a free body, and "bin" a mocap.

    A contact takes its friction from the table or the bin if it is with one, else from the arm.
    """
    root = Element("mujoco", model=arm.name)
    add(root, "compiler", angle="radian")
    add(root, "size", memory="512K")
    add(root, "statistic", extent=0.6, center=(0.2, 0, 0.1))
    option = add(
        root,
        "option",
        timestep=time_step,
        # It is implicit in the joints' damping. With "implicitfast", a squeezed cube flies off.
        integrator="Euler",
        iterations=solver_iterations,
        tolerance=1e-6,
        # Without these, a cube creeps out from between the fingers.
        cone="elliptic",
        impratio=10,
    )
    add(option, "flag", midphase="disable")
    # The stiffest contact that this time step keeps stable.
    stiff = {"solref": (max(2 * time_step, 0.008), 1), "solimp": (0.95, 0.99, 0.001)}
    add(add(root, "default"), "geom", contype=0, conaffinity=0, rgba=ARM_COLOUR, **stiff)
    world = add(root, "worldbody")
    add(world, "light", pos=(0, 0, 2), directional="true")
    fixed = {"conaffinity": 3, "priority": 2}
    add(world, "geom", name="table", type="plane", size=(1, 1, 1), rgba=TABLE_COLOUR, **fixed)
    _mjcf_box(world, arm.base, name="base")

    parent, servo, fingers = world, arm.servo, iter(FINGERS)
    actuators, sensors = add(root, "actuator"), add(root, "sensor")
    for joint in arm.joints:
        parent = add(parent, "body", name=joint.name, pos=joint.origin, quat=_turn(joint)[0])
        add(
            parent,
            "joint",
            name=joint.name,
            axis=joint.axis,
            range=joint.limits,
            armature=servo.armature,
            damping=servo.damping,
            frictionloss=servo.dry_friction,
        )
        add(
            parent, "inertial", pos=joint.centre_of_mass, mass=joint.mass, diaginertia=joint.inertia
        )
        for box in joint.boxes:
            name = {"name": next(fingers)} if box.kind == "finger" else {}
            _mjcf_box(parent, box, contype=int(box.kind != "shell"), priority=1, **name)
        torque = servo.stall_torque * joint.torque_cap
        add(
            actuators,
            "position",
            name=joint.name,
            joint=joint.name,
            kp=servo.stiffness,
            forcerange=(-torque, torque),
        )
    for finger in FINGERS:
        add(sensors, "contact", name=finger, geom1=finger, geom2="cube")

    cube = add(world, "body", name="cube", pos=(*SPAWN.mean(axis=0), CUBE_RESTING))
    add(cube, "freejoint", name="cube")
    solid = Box(centre=(0, 0, 0), size=(CUBE_EDGE, CUBE_EDGE, CUBE_EDGE))
    _mjcf_box(cube, solid, name="cube", mass=CUBE_MASS, contype=2, conaffinity=1, rgba=CUBE_COLOUR)
    walls = add(world, "body", name="bin", mocap="true", pos=(*BIN_CENTRE, 0))
    for wall in BIN_WALLS:
        _mjcf_box(walls, wall, rgba=BIN_COLOUR, friction=0.5, **fixed)
    return tostring(root, encoding="unicode")


def _mjcf_box(body: Element, box: Box, **attributes: object) -> None:
    shape = {"pos": box.centre, "size": np.divide(box.size, 2), "euler": (0, box.pitch, 0)}
    add(body, "geom", type="box", **shape, **attributes)


def _turn(joint: ArmJoint) -> np.ndarray:
    return from_rotation_vector(np.array([joint.axis]) * joint.turn)
