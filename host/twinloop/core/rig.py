"""The rig file: which robot, ports, camera and arena a user has. Edited by hand."""

from pathlib import Path

from pydantic import Field, field_validator

from twinloop.core.arena import Arena
from twinloop.core.files import read_toml
from twinloop.core.schema import FormatVersion1, Schema

DEFAULT_RIG = Path("rig.toml")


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


class ArenaSection(Arena):
    # Above the floor. By default, that of the described robot when it stands.
    marker_height: float | None = Field(default=None, ge=0, le=2)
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


class Rig(Schema):
    format_version: FormatVersion1 = 1
    robot: str = "ant"
    board: BoardSection
    camera: CameraSection
    arena: ArenaSection
    imu: ImuSection = ImuSection()
    twin: TwinSection = TwinSection()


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
