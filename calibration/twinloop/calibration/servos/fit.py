"""Fits the trims and the IMU's mounting to a survey, and works out how far to trust them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares, minimize
from scipy.stats import chi2

from twinloop.calibration.servos.model import CAMERA_COLUMNS, StanceModel, Unknowns, spreads
from twinloop.calibration.servos.survey import Survey
from twinloop.core.arrays import Flags, Floats
from twinloop.hardware.imu import STANDARD_GRAVITY
from twinloop.hardware.servo_calibration import ImuCalibration
from twinloop.robots.description import Robot

# First guesses and floors for the scatter of a joint (rad), a corner (m) and the IMU (g).
FIRST_NOISE = np.array([0.02, 0.0003, 0.005])
LEAST_NOISE = np.array([0.003, 0.00002, 0.0005])
# In effect unknown: x and y in metres, and yaw, of each stance.
PLACE_SPREAD = np.array([0.005, 0.005, 0.05])
ROUNDS = 3
OUTLIER_ODDS = 1e-3
# An IMU that answered in a smaller share of the stances is left out.
LEAST_IMU_SHARE = 0.8
_NUDGE = 1e-5


@dataclass(frozen=True)
class TrimFit:
    """A joint told to go to `angle` really goes to `angle * (1 + gain) + offset`, unloaded."""

    offset: Floats
    gain: Floats
    # One standard deviation.
    offset_sigma: Floats
    gain_sigma: Floats
    imu: ImuCalibration | None
    # What the fit leaves unexplained: in each joint, in each corner, and in the accelerometer.
    noise: Floats
    used: Flags
    # For each stance, in standard deviations, with the trims as they were and as fitted.
    misfit_before: Floats
    misfit_after: Floats


def fit_trims(robot: Robot, survey: Survey) -> TrimFit:
    heard = np.isfinite(survey.imu).all(axis=(1, 2))
    if heard.mean() >= LEAST_IMU_SHARE:
        survey = Survey(*(column[heard] for column in vars(survey).values()))
    problem = _Problem(StanceModel(robot, survey), len(robot.joints))
    scaled, noise = np.zeros(len(problem.spread)), FIRST_NOISE
    used = np.ones(len(survey.yaw), dtype=bool)
    problem.linearise(scaled)
    for _ in range(ROUNDS):
        solved = least_squares(
            problem.residuals, scaled, args=(problem.whitening(noise), used), max_nfev=8
        )
        scaled = solved.x
        problem.linearise(scaled)
        noise = problem.likeliest_noise(scaled, noise, used)
        misfit = problem.misfit(scaled, noise)
        used = misfit**2 * problem.freedom < chi2.isf(OUTLIER_ODDS, problem.freedom)
    solved = least_squares(
        problem.residuals, scaled, args=(problem.whitening(noise), used), max_nfev=8
    )
    found = problem.unknowns(solved.x)
    sigma = problem.unknowns(np.sqrt(np.diag(np.linalg.inv(solved.jac.T @ solved.jac))))
    untrimmed = solved.x.copy()
    untrimmed[: 2 * len(robot.joints)] = 0
    return TrimFit(
        offset=found["offset"],
        gain=found["gain"],
        offset_sigma=sigma["offset"],
        gain_sigma=sigma["gain"],
        imu=_imu(problem.model, found, survey.imu[used, 1]) if problem.model.has_imu else None,
        noise=noise,
        used=used,
        misfit_before=problem.misfit(untrimmed, noise),
        misfit_after=problem.misfit(solved.x, noise),
    )


def _imu(model: StanceModel, found: Unknowns, gyro: Floats) -> ImuCalibration:
    forward, _, up = model.body_to_imu(found).T
    # A tilted chip and a biased one read alike here, so what matters is their sum when level.
    level = model.accel(found, np.array([0.0, 0, 1]))
    return ImuCalibration(
        forward=tuple(forward.round(5)),
        up=tuple(up.round(5)),
        accel_bias=tuple(((level - up) * STANDARD_GRAVITY).round(4)),
        gyro_bias=tuple(np.median(gyro, axis=0).round(5)),
    )


class _Problem:
    """Least squares over unknowns that are `scaled` by their spreads, with those as priors.

    A servo stops somewhere within its deadband and play, and that one error moves every reading
    of the stance. So each stance has a full covariance, which is built from the model's slopes.
    """

    def __init__(self, model: StanceModel, joints: int) -> None:
        self.model, self._spreads = model, spreads(joints)
        self.spread = np.concatenate(list(self._spreads.values()))
        self._cuts = np.cumsum([len(each) for each in self._spreads.values()])[:-1]
        self._still = np.zeros(joints + len(PLACE_SPREAD))
        self.freedom = model.observed.shape[1] - len(PLACE_SPREAD)

    def unknowns(self, scaled: Floats) -> Unknowns:
        return dict(zip(self._spreads, np.split(scaled * self.spread, self._cuts), strict=True))

    def linearise(self, scaled: Floats) -> None:
        model, unknowns = self.model, self.unknowns(scaled)
        model.load(model.angles(unknowns))
        nudged = [model.predict(unknowns, row) for row in _NUDGE * np.eye(len(self._still))]
        slopes = np.moveaxis(nudged - model.predict(unknowns, self._still), 0, -1) / _NUDGE
        joints, place = slopes[..., :-3], slopes[..., -3:] * PLACE_SPREAD
        self._from_joints = joints @ joints.transpose(0, 2, 1)
        self._from_place = place @ place.transpose(0, 2, 1)

    def whitening(self, noise: Floats) -> Floats:
        is_camera = np.arange(self.model.observed.shape[1]) < CAMERA_COLUMNS
        sensors = np.diag(np.where(is_camera, noise[1], noise[2]) ** 2)
        covariance = noise[0] ** 2 * self._from_joints + self._from_place + sensors
        return np.linalg.inv(np.linalg.cholesky(covariance))

    def residuals(self, scaled: Floats, whitening: Floats, used: Flags) -> Floats:
        return np.concatenate([(whitening @ self._errors(scaled))[used].ravel(), scaled])

    def misfit(self, scaled: Floats, noise: Floats) -> Floats:
        whitened = self.whitening(noise) @ self._errors(scaled)
        return np.sqrt((whitened**2).sum(axis=(1, 2)) / self.freedom)

    def likeliest_noise(self, scaled: Floats, guess: Floats, used: Flags) -> Floats:
        errors = self._errors(scaled)[used]

        def surprise(logs: Floats) -> float:
            whitening = self.whitening(np.exp(logs))[used]
            volume = np.log(np.diagonal(whitening, axis1=1, axis2=2)).sum()
            return float(((whitening @ errors) ** 2).sum() / 2 - volume)

        bounds = [(least, 0) for least in np.log(LEAST_NOISE)]
        options = {"eps": 1e-4, "ftol": 1e-6}
        return np.exp(minimize(surprise, np.log(guess), bounds=bounds, options=options).x)

    def _errors(self, scaled: Floats) -> Floats:
        predicted = self.model.predict(self.unknowns(scaled), self._still)
        return (self.model.observed - predicted)[..., None]
