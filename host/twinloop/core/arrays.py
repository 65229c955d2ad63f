"""The arrays that cross the seams."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Image = NDArray[np.uint8]


def with_rows(array: Floats, rows: Indices, values: Floats | float) -> Floats:
    """A copy with these rows replaced, for arrays that a Reading may still hold."""
    changed = array.copy()
    changed[rows] = values
    return changed
