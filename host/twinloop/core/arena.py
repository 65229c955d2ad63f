"""The floor that the camera watches."""

from pydantic import Field

from twinloop.core.schema import Schema


class Arena(Schema):
    """Distances between the centres of the corner markers, in metres.

    The origin is marker 3, with x toward marker 2, y toward marker 4 and z up.
    The default is the estimated size of the reference robot's arena.
    """

    length: float = Field(default=0.574, gt=0.1, le=20)
    width: float = Field(default=0.479, gt=0.1, le=20)
