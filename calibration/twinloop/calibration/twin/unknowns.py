"""What a fit looks for, as one vector in which 0 is the stock twin and 1 a large departure."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.twin.variation import LIMITS, Ranges, Variation

# Each value is an array: of one number, or of one for each joint.
Values = Mapping[str, Floats]

# How far cheap robots stray from the stock twin: as a factor, or else in the value's own unit.
FACTORS = {"friction": 2.0, "speed_scale": 1.5, "torque_scale": 1.4, "lag": 1.5, "spin_up": 1.5}
AMOUNTS = {
    "backlash": 0.03,
    "offset": 0.08,
    "gain": 0.1,
    "command_delay": 0.015,
    "camera_delay": 0.04,
}
FOR_EACH_JOINT = ("offset", "gain")


class Unknowns:
    def __init__(self, standing: Floats, camera_delay: float | None) -> None:
        """A camera sees only the sum of both delays, so one of them is always taken as known."""
        self._standing, joints = standing, len(standing)
        self._stock = Variation.draw(Ranges().middle(), 1, joints, np.random.default_rng(0))
        self._known = {"command_delay": self._stock.command_delay[0]}
        if camera_delay is not None:
            self._known = {"camera_delay": np.array([camera_delay])}
        names = [name for name in FACTORS | AMOUNTS if name not in self._known]
        # The name of each element of the vector.
        self.names = np.repeat(names, [joints if n in FOR_EACH_JOINT else 1 for n in names])
        self._is_factor = np.isin(self.names, list(FACTORS))
        self._scale = np.array(
            [np.log(FACTORS[n]) if n in FACTORS else AMOUNTS[n] for n in self.names]
        )
        self._middle = np.array([getattr(self._stock, name)[0, 0] for name in self.names])
        ends = np.array([LIMITS[name] for name in self.names]).T
        ratios = np.log(
            np.divide(ends, self._middle, out=np.ones_like(ends), where=self._is_factor)
        )
        # Shape (2, unknowns): the lower bounds, then the upper.
        self.bounds = np.where(self._is_factor, ratios, ends - self._middle) / self._scale

    def values(self, vector: Floats) -> Values:
        step = vector * self._scale
        flat = np.where(self._is_factor, self._middle * np.exp(step), self._middle + step)
        found = {str(name): flat[self.names == name] for name in self.names} | self._known
        # Gains pivot on the standing pose. About zero, a knee's would mimic its offset.
        found["offset"] = found["offset"] - (found["gain"] - 1) * self._standing
        return {name: value.clip(*LIMITS[name]) for name, value in found.items()}

    def robot(self, values: Values) -> Variation:
        return replace(self._stock, **{name: value[None] for name, value in values.items()})
