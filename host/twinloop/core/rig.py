"""The rig file: which robot, ports, camera and arena a user has. Edited by hand."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from twinloop.core.arena import Arena
from twinloop.core.files import read_toml
from twinloop.core.schema import FormatVersion1, Schema

DEFAULT_RIG = Path("rig.toml")


def _no_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"give a number, not {str(value).lower()}")
    return value


# Where `true` would otherwise pass for a plausible 1.
Number = Annotated[float, BeforeValidator(_no_flag)]


class BoardSection(Schema):
    port: str = Field(min_length=1)
    foot_switches: bool = False
    servo_calibration: Path | None = None


class CameraSection(Schema):
    device: int | str
    calibration: Path
    width: int = Field(default=640, ge=160, le=4096)
    height: int = Field(default=480, ge=120, le=4096)
    # The loop runs at this rate. Below 10 the board's silence timeout would trip.
    fps: float = Field(default=30, ge=10, le=120)

    @field_validator("device", mode="before")
    @classmethod
    def _number_or_path(cls, device: object) -> int | str:
        if isinstance(device, str) and device:
            return int(device) if device.isdecimal() else device
        if type(device) is not int or not 0 <= device < 1000:
            raise ValueError(f"give the camera's path in quotes or its number, not {device!r}")
        return device


class ArenaSection(Arena):
    length: Number = Field(default=Arena().length, ge=0.3, le=20)
    width: Number = Field(default=Arena().width, ge=0.3, le=20)
    # Above the floor. By default, that of the described robot when it stands.
    marker_height: Number | None = Field(default=None, ge=0, le=2)
    calibration: Path | None = None


class TwinSection(Schema):
    fit: Path | None = None


class ImuSection(Schema):
    # The robot's forward direction in the chip's axes. Up is found from gravity.
    forward: tuple[float, float, float] | None = None

    @field_validator("forward")
    @classmethod
    def _has_a_direction(cls, forward: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if forward is not None and not any(forward):
            raise ValueError("give a direction, such as [1, 0, 0]")
        return forward


class SupplySection(Schema):
    port: str = Field(min_length=1)
    baud: int = Field(default=115200, ge=1200, le=1_000_000)
    address: int = Field(default=1, ge=1, le=247)
    volts: float = Field(default=5.0, ge=3, le=60)
    max_amps: Number = Field(default=3.0, ge=0.1, le=18)
    stall_amps: Number = Field(default=2.5, gt=0)
    stall_seconds: Number = Field(default=2.0, ge=0.5, le=30)

    @model_validator(mode="after")
    def _stall_can_be_seen(self) -> Self:
        if self.stall_amps >= self.max_amps:
            raise ValueError(
                f"stall_amps is {self.stall_amps:g}, which a supply limited to {self.max_amps:g} A "
                "never passes; set it below max_amps"
            )
        return self

    def too_high_for(self, rated_voltage: float) -> str:
        if self.volts <= rated_voltage:
            return ""
        return (
            f"'supply.volts' is {self.volts:g}, and the robot's servos are rated for "
            f"{rated_voltage:g} V. Lower it."
        )


class Rig(Schema):
    format_version: FormatVersion1 = 1
    robot: str = "ant"
    board: BoardSection
    camera: CameraSection
    arena: ArenaSection
    imu: ImuSection = ImuSection()
    twin: TwinSection = TwinSection()
    supply: SupplySection | None = None


def read_rig(path: Path) -> Rig:
    """File names in the result are relative to where the rig file is."""
    rig = read_toml(path, "rig file", Rig)

    def beside(name: Path | None) -> Path | None:
        return name and path.parent.absolute() / name.expanduser()

    board = {"servo_calibration": beside(rig.board.servo_calibration)}
    camera = {"calibration": beside(rig.camera.calibration)}
    arena = {"calibration": beside(rig.arena.calibration)}
    own_robot = rig.robot.lower().endswith(".toml")
    return rig.model_copy(
        update={
            "robot": str(beside(Path(rig.robot))) if own_robot else rig.robot,
            "board": rig.board.model_copy(update=board),
            "camera": rig.camera.model_copy(update=camera),
            "arena": rig.arena.model_copy(update=arena),
            "twin": TwinSection(fit=beside(rig.twin.fit)),
        }
    )
