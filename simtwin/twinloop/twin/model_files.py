"""The robot description as URDF for PyBullet and as MJCF for MuJoCo.

Only the feet and the belly collide: that is all that touches a floor, and it halves the cost.
"""

from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from twinloop.robots.description import Robot
from twinloop.robots.kinematics import LINK_RADIUS, Vector, body_inertia, links

BODY_COLOUR = (0.2, 0.2, 0.22, 1)
LEG_COLOUR = (0.15, 0.35, 0.8, 1)
# MuJoCo scales its contacts by the inertias that it compiles, so they include a typical rotor's.
TYPICAL_SPIN_UP = 0.014
# kg m^2. URDF has no rotors. A tenth of a rotor's inertia, given to each light link, lets Bullet's
# solver converge in 8 iterations and not 60, and adds little to the whole robot's inertia.
GEAR_INERTIA = 2.5e-5


def _add(to: Element, tag: str, **attributes: object) -> Element:
    text = {key: " ".join(map(str, np.ravel([value]))) for key, value in attributes.items()}  # type: ignore[arg-type]
    return SubElement(to, tag, text)


def _urdf_link(root: Element, name: str, mass: float, centre: Vector, inertia: Vector) -> Element:
    link = _add(root, "link", name=name)
    inertial = _add(link, "inertial")
    _add(inertial, "origin", xyz=centre)
    _add(inertial, "mass", value=mass)
    _add(inertial, "inertia", ixx=inertia[0], iyy=inertia[1], izz=inertia[2], ixy=0, ixz=0, iyz=0)
    return link


def _urdf_shape(link: Element, role: str, x: float, shape: str, **size: object) -> Element:
    holder = _add(link, role)
    _add(holder, "origin", xyz=(x, 0, 0))
    _add(_add(holder, "geometry"), shape, **size)
    return holder


def urdf(robot: Robot, visible: bool) -> str:
    """Without visual shapes it loads several times as fast."""
    root = Element("robot", name=robot.name)
    body = _urdf_link(root, "body", robot.body.mass, robot.body.centre_of_mass, body_inertia(robot))
    _urdf_shape(body, "collision", 0, "sphere", radius=robot.body.height / 2)
    if visible:
        drum = robot.body
        look = _urdf_shape(body, "visual", 0, "cylinder", radius=drum.radius, length=drum.height)
        _add(_add(look, "material", name="body"), "color", rgba=BODY_COLOUR)
    for link in links(robot):
        # A disc on the joint's axis: Bullet rejects inertia about one axis alone.
        inertia = link.inertia + GEAR_INERTIA * (1 + np.abs(link.axis)) / 2
        part = _urdf_link(root, link.name, link.mass, link.centre, tuple(inertia))
        if visible:
            size = (link.length, 2 * LINK_RADIUS, 2 * LINK_RADIUS)
            look = _urdf_shape(part, "visual", link.length / 2, "box", size=size)
            _add(_add(look, "material", name="leg"), "color", rgba=LEG_COLOUR)
        if link.is_foot:
            _urdf_shape(part, "collision", link.length, "sphere", radius=robot.body.foot_radius)
        # Commands are limited before they get here, so the solver is spared the limits.
        joint = _add(root, "joint", name=link.name, type="continuous")
        _add(
            joint, "parent", link="body" if link.parent is None else robot.joints[link.parent].name
        )
        _add(joint, "child", link=link.name)
        _add(joint, "origin", xyz=link.origin, rpy=(0, 0, link.yaw))
        _add(joint, "axis", xyz=link.axis)
    return tostring(root, encoding="unicode")


def mjcf(robot: Robot, time_step: float, solver_iterations: int) -> str:
    root = Element("mujoco", model=robot.name)
    _add(root, "compiler", angle="radian")
    _add(root, "size", memory="256K")
    _add(root, "statistic", extent=0.8, center=(0.28, 0.24, 0))
    option = _add(
        root, "option", timestep=time_step, integrator="implicitfast", iterations=solver_iterations
    )
    _add(option, "flag", island="disable", midphase="disable")
    _add(_add(root, "default"), "geom", contype=0, conaffinity=0, rgba=LEG_COLOUR)
    world = _add(root, "worldbody")
    _add(world, "light", pos=(0, 0, 2), directional="true")
    _add(world, "geom", name="floor", type="plane", size=(2, 2, 1), rgba=(0.8, 0.75, 0.62, 1))
    body = _add(world, "body", name="body")
    _add(body, "freejoint")
    _add(
        body,
        "inertial",
        pos=robot.body.centre_of_mass,
        mass=robot.body.mass,
        diaginertia=body_inertia(robot),
    )
    half_height = robot.body.height / 2
    _add(body, "geom", type="cylinder", size=(robot.body.radius, half_height), rgba=BODY_COLOUR)
    _add(body, "geom", name="belly", size=half_height, rgba=BODY_COLOUR)
    touching = ["belly"]

    # A DC motor's torque falls in a straight line, from stall to its no-load speed.
    torque_per_speed = robot.servo.stall_torque / robot.servo.max_speed
    parts: dict[int | None, Element] = {None: body}
    for link in links(robot):
        part = _add(parts[link.parent], "body", pos=link.origin, euler=(0, 0, link.yaw))
        parts[link.joint] = part
        _add(
            part,
            "joint",
            name=link.name,
            axis=link.axis,
            armature=torque_per_speed * TYPICAL_SPIN_UP,
        )
        _add(part, "inertial", pos=link.centre, mass=link.mass, diaginertia=link.inertia)
        tip = (link.length, 0, 0)
        _add(part, "geom", type="capsule", fromto=(0, 0, 0, *tip), size=robot.body.foot_radius)
        if link.is_foot:
            _add(part, "geom", name=link.name, pos=tip, size=robot.body.foot_radius)
            touching.append(link.name)

    contact, actuator = _add(root, "contact"), _add(root, "actuator")
    for name in touching:
        # The stiffest contact that this time step keeps stable.
        _add(contact, "pair", geom1="floor", geom2=name, solref=(max(2 * time_step, 0.008), 1))
    for name in robot.joint_names:
        _add(actuator, "velocity", joint=name, kv=torque_per_speed)
    return tostring(root, encoding="unicode")
