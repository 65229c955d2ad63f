"""The robot as a tree of links, and where those links are."""

import math
from dataclasses import dataclass

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.rotations import from_rotation_vector, to_matrix
from twinloop.robots.description import Robot

LINK_RADIUS = 0.006

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Link:
    """A rod along its own x axis, moved by one joint."""

    name: str
    joint: int
    parent: int | None
    origin: Vector
    yaw: float
    axis: Vector
    length: float
    mass: float
    is_foot: bool

    @property
    def centre(self) -> Vector:
        return self.length / 2, 0.0, 0.0

    @property
    def inertia(self) -> Vector:
        return _cylinder_inertia(self.mass, LINK_RADIUS, self.length)


def _cylinder_inertia(mass: float, radius: float, length: float) -> Vector:
    """About the centre, with the cylinder's own axis first."""
    across = mass * (3 * radius**2 + length**2) / 12
    return mass * radius**2 / 2, across, across


def body_inertia(robot: Robot) -> Vector:
    upright, across, _ = _cylinder_inertia(robot.body.mass, robot.body.radius, robot.body.height)
    return across, across, upright


def links(robot: Robot) -> list[Link]:
    """Leg by leg, from the body outward. `parent` is the joint index of the link before."""
    found = []
    for leg in robot.legs:
        chain = robot.chain(leg)
        # Forward is counter-clockwise for a leg on the right, and clockwise on the left.
        swing = (0.0, 0.0, -math.copysign(1.0, leg.mount[1]))
        for parent, index in zip([None, *chain], chain, strict=False):
            joint = robot.joints[index]
            origin = leg.mount if parent is None else (robot.joints[parent].length, 0.0)
            is_foot = index == chain[-1]
            found.append(
                Link(
                    name=joint.name,
                    joint=index,
                    parent=parent,
                    origin=(*origin, 0.0),
                    yaw=leg.direction if parent is None else 0.0,
                    axis=swing if joint.kind == "hip" else (0.0, 1.0, 0.0),
                    # A foot is a ball at the end of its rod, and counts toward the length.
                    length=joint.length - is_foot * robot.body.foot_radius,
                    mass=joint.mass,
                    is_foot=is_foot,
                )
            )
    return found


class Kinematics:
    def __init__(self, robot: Robot) -> None:
        self._links = sorted(links(robot), key=lambda link: link.joint)
        self._axes = np.array([link.axis for link in self._links])
        self._origins = np.array([link.origin for link in self._links])
        self._lengths = np.array([[link.length] for link in self._links])
        self._mounts = to_matrix(
            from_rotation_vector(np.array([(0, 0, link.yaw) for link in self._links]))
        )
        chains = [robot.chain(leg) for leg in robot.legs]
        self._feet = [chain[-1] for chain in chains]
        # All the legs' second links are solved at once, then all their third links, and so on.
        self._levels = [
            np.array([chain[depth - 1 : depth + 1] for chain in chains if len(chain) > depth]).T
            for depth in range(1, max(map(len, chains)))
        ]
        self._foot_radius = robot.body.foot_radius

    def segments(self, angles: Floats) -> Floats:
        """Both ends of each link in the body frame: (N, joints) to (N, joints, 2, 3)."""
        turns = from_rotation_vector((angles[:, :, None] * self._axes).reshape(-1, 3))
        rotations = self._mounts @ to_matrix(turns).reshape(*angles.shape, 3, 3)
        ends = np.empty((*angles.shape, 2, 3))
        ends[:, :, 0] = self._origins
        ends[:, :, 1] = self._origins + rotations[..., 0] * self._lengths
        for parents, children in self._levels:
            rotations[:, children] = rotations[:, parents] @ rotations[:, children]
            ends[:, children, 0] = ends[:, parents, 1]
            reach = rotations[..., 0] * self._lengths
            ends[:, children, 1] = ends[:, parents, 1] + reach[:, children]
        return ends

    def world_segments(self, angles: Floats, position: Floats, rotation: Floats) -> Floats:
        turned = self.segments(angles) @ rotation.transpose(0, 2, 1)[:, None]
        return turned + position[:, None, None]

    def feet(self, angles: Floats) -> Floats:
        """The centre of each foot in the body frame, (N, legs, 3)."""
        return self.segments(angles)[:, self._feet, 1]

    def foot_clearance(self, angles: Floats, position: Floats, rotation: Floats) -> Floats:
        """The gap under each foot, (N, legs)."""
        heights = self.world_segments(angles, position, rotation)[:, self._feet, 1, 2]
        return heights - self._foot_radius

    def hip_height(self, angles: Floats) -> Floats:
        """The height of a level body whose lowest foot is on the floor, (N,)."""
        return self._foot_radius - self.feet(angles)[:, :, 2].min(axis=1)


def standing_marker_height(robot: Robot) -> float:
    return float(Kinematics(robot).hip_height(robot.standing[None])[0]) + robot.marker.above_hips
