"""Any serial chain of hinges: where its links are, and how a point on the last one moves."""

from dataclasses import dataclass

import numpy as np

from twinloop.core.arrays import Floats

_NEXT, _AFTER_NEXT = np.array([1, 2, 0]), np.array([2, 0, 1])


@dataclass(frozen=True)
class Frames:
    """Each link's origin (N, joints, 3) and rotation (N, joints, 3, 3)."""

    origins: Floats
    rotations: Floats

    def point(self, link: int, local: tuple[float, float, float] | Floats) -> Floats:
        """A point that is fixed to a link, (N, 3)."""
        return self.origins[:, link] + self.rotations[:, link] @ local

    def points(self, link: int, local: Floats) -> Floats:
        """(K, 3) points that are fixed to a link, as (N, K, 3)."""
        return self.origins[:, link, None] + local @ self.rotations[:, link].transpose(0, 2, 1)


def cross(first: Floats, second: Floats) -> Floats:
    """As `np.cross`, whose checks take several times as long as this does for one arm."""
    ahead = first.take(_NEXT, -1) * second.take(_AFTER_NEXT, -1)
    return ahead - first.take(_AFTER_NEXT, -1) * second.take(_NEXT, -1)


class Chain:
    def __init__(self, origins: Floats, rotations: Floats, axes: Floats) -> None:
        """Each joint's place and turn at angle zero in the link before, and its axis in its own."""
        self._origins, self._axes = origins[:, :, None], axes[:, :, None]
        # Rodrigues' formula, with the fixed turn folded in.
        skew = cross(np.eye(3), axes[:, None])
        self._at_zero = rotations
        self._by_sine, self._by_versine = rotations @ skew, rotations @ skew @ skew
        self._last: tuple[bytes, Frames] | None = None

    def frames(self, angles: Floats) -> Frames:
        """`angles` is (N, joints). Further columns, such as a gripper's, are ignored.

        The last answer is kept, since a backend, a task and an adapter each ask for the same one.
        """
        turned = angles[:, : len(self._origins), None, None].astype(float)
        key, last = turned.tobytes(), self._last
        if last is None or last[0] != key:
            last = self._last = key, self._work_out(turned)
        return last[1]

    def axes(self, frames: Frames) -> Floats:
        """(N, joints, 3): the way that each hinge points."""
        return (frames.rotations @ self._axes)[..., 0]

    def jacobian(self, frames: Frames, point: Floats) -> Floats:
        """(N, 6, joints): the velocity of a point on the last link, then that link's turn rate."""
        axes = self.axes(frames)
        motion = cross(axes, point[:, None] - frames.origins)
        return np.concatenate([motion, axes], axis=2).transpose(0, 2, 1)

    def _work_out(self, turned: Floats) -> Frames:
        rotations = np.sin(turned) * self._by_sine + (1 - np.cos(turned)) * self._by_versine
        rotations += self._at_zero
        parent, *children = rotations.swapaxes(0, 1)
        for child in children:
            parent = child[:] = parent @ child
        steps = np.empty((*rotations.shape[:3], 1))
        steps[:, 0], steps[:, 1:] = self._origins[0], rotations[:, :-1] @ self._origins[1:]
        origins = steps[..., 0].cumsum(axis=1)
        origins.flags.writeable = rotations.flags.writeable = False
        return Frames(origins, rotations)
