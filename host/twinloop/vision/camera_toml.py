"""The camera file that `twinloop calibrate camera` writes."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from twinloop.core.schema import FormatVersion1, Schema
from twinloop.vision.camera import CameraModel


class CameraQuality(Schema):
    """In pixels. Each `_sd` is one standard deviation."""

    views: int
    rms: float
    coverage: float  # the share of the frame that the board reached
    fx_sd: float
    fy_sd: float
    cx_sd: float
    cy_sd: float


class CameraFile(Schema):
    format_version: FormatVersion1 = 1
    emulated: bool = False
    lens: Literal["ordinary", "fisheye"] = "ordinary"
    size: tuple[int, int] | None = None
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: list[float]
    quality: CameraQuality | None = None

    @classmethod
    def of(cls, camera: CameraModel, quality: CameraQuality | None = None) -> Self:
        (fx, _, cx), (_, fy, cy), _ = camera.matrix.tolist()
        return cls(
            lens="fisheye" if camera.fisheye else "ordinary",
            size=camera.size,
            fx=fx,
            fy=fy,
            cx=cx,
            cy=cy,
            distortion=camera.distortion.ravel().tolist(),
            quality=quality,
        )

    def camera(self) -> CameraModel:
        matrix = np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])
        return CameraModel(matrix, np.array(self.distortion), self.size, self.lens == "fisheye")

    @model_validator(mode="after")
    def _is_a_camera(self) -> Self:
        try:
            self.camera()
        except ValueError as error:
            raise ValueError(str(error).removesuffix(".")) from error
        return self
