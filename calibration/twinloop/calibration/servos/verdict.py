"""What a fit has shown, what it could not tell, and whether it may be used."""

import numpy as np

from twinloop.calibration.servos.fit import TrimFit
from twinloop.calibration.servos.model import GAIN_SPREAD, OFFSET_SPREAD
from twinloop.calibration.store import CalibrationRefused
from twinloop.core.arrays import Flags
from twinloop.hardware.servo_calibration import PulseMap, ServoCalibration
from twinloop.robots.description import Robot

# A quantity is observable if two standard deviations are within 2 degrees: for a gain, at the
# end of 45 degrees of travel.
OBSERVABLE_OFFSET = np.radians(1)
OBSERVABLE_GAIN = 1 / 45
# A sound servo stops within about half a degree of the same place, and a corner within 0.3 mm.
MAX_JOINT_NOISE, MAX_CORNER_NOISE, MAX_ACCEL_NOISE = np.radians(2), 0.0015, np.radians(1.5)
LEAST_USED = 0.75
# Beyond these the joint was not where the stances assumed, so their feet were not either.
MAX_OFFSET, MAX_GAIN = np.radians(18), 0.3
# How far short of standing a joint may stop.
STANDING_SHORTFALL = np.radians(6)

_CAUSES = (
    "Look for a loose horn, a servo on the wrong channel or turning the wrong way, a taut "
    "tether, a soft floor, or a marker that is loose or not of the described size."
)


def observable_offsets(fit: TrimFit) -> Flags:
    return fit.offset_sigma <= OBSERVABLE_OFFSET


def observable_gains(fit: TrimFit) -> Flags:
    return fit.gain_sigma <= OBSERVABLE_GAIN


def improved(fit: TrimFit) -> Flags:
    """The joints of which the fit knows at least twice as much as the eye."""
    return (fit.offset_sigma < OFFSET_SPREAD / 2) | (fit.gain_sigma < GAIN_SPREAD / 2)


def check_fit(robot: Robot, fit: TrimFit) -> None:
    joint, corner, accel = fit.noise
    far = (np.abs(fit.offset) > MAX_OFFSET) | (np.abs(fit.gain) > MAX_GAIN)
    if far.any():
        fault = f"it would take too large a correction of {_names(robot, far)}"
    elif fit.used.mean() < LEAST_USED:
        fault = f"only {fit.used.sum()} of {len(fit.used)} stances agree with each other"
    elif joint > MAX_JOINT_NOISE:
        fault = f"the joints stray by {np.degrees(joint):.1f} degrees from any one set of trims"
    elif corner > MAX_CORNER_NOISE:
        fault = f"the marker's corners stray by {corner * 1000:.1f} mm from where they should be"
    elif fit.imu is not None and accel > MAX_ACCEL_NOISE:
        fault = f"the IMU strays by {np.degrees(accel):.1f} degrees, as if it were loose"
    elif not improved(fit).any():
        fault = "the camera sees too little to improve on any trim; move it closer"
    else:
        return
    raise CalibrationRefused(f"The automatic pass is refused: {fault}. {_CAUSES}")


def check_reach(robot: Robot, calibration: ServoCalibration) -> None:
    low, high = PulseMap(robot, calibration).reach
    short = np.maximum(low - robot.standing, robot.standing - high) > STANDING_SHORTFALL
    if short.any():
        raise CalibrationRefused(
            f"The robot cannot stand within the safe ends of {_names(robot, short)}. "
            "Free the joint or refit its horn, and repeat the guided pass."
        )


def trimmed(robot: Robot, calibration: ServoCalibration, fit: TrimFit) -> ServoCalibration:
    """The safe ends are pulses that were seen to be safe, so they stay as they are."""
    pulses = PulseMap(robot, calibration)
    slopes = pulses.us_per_rad / (1 + fit.gain)
    centres = pulses.centre_us - slopes * fit.offset
    for index in np.flatnonzero(improved(fit)):
        calibration = calibration.with_joint(
            robot.joint_names[index],
            centre_us=round(centres[index], 1),
            us_per_rad=round(abs(slopes[index]), 1),
        )
    return calibration.model_copy(update={"imu": fit.imu or calibration.imu})


def cannot_tell(robot: Robot, fit: TrimFit) -> list[str]:
    """In sentences, for the user."""
    sensors = "The camera and the IMU" if fit.imu else "The camera"
    lines = [] if fit.imu else ["No IMU answered, so its mounting and bias were not measured."]
    if (vague := ~observable_offsets(fit)).any():
        lines.append(f"{sensors} cannot tell to 2 degrees the centre of {_names(robot, vague)}.")
    if (vague := ~observable_gains(fit)).any():
        within = f"{2 * OBSERVABLE_GAIN:.1%}"
        lines.append(f"{sensors} cannot tell to {within} the gain of {_names(robot, vague)}.")
    if (kept := ~improved(fit)).any():
        lines.append(f"The trims of {_names(robot, kept)} are therefore left as they were.")
    lines.append(
        f"{sensors} cannot tell the safe ends, nor the PCA9685's clock error from the servos' own."
    )
    return lines


def _names(robot: Robot, which: Flags) -> str:
    return ", ".join(np.array(robot.joint_names)[which])
