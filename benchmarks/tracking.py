"""The tracker's accuracy on emulated frames, and its speed beside the usual way.

python benchmarks/tracking.py [--cameras 20] [--frames 300] [--seed 1000]
"""

import argparse
import time
from collections.abc import Iterator

import cv2
import numpy as np
from measure import report, seconds_each

from twinloop.core.arena import Arena
from twinloop.core.arrays import Floats, Image
from twinloop.emulator.frames import FrameRenderer
from twinloop.emulator.optics import Optics
from twinloop.vision.tracker import Tracker

ARENA = Arena()
HEIGHT, CAMERA_TILT, FRAME_TIME = 0.10, np.radians(25), 1 / 30
TOP_SPEED, TOP_YAW_RATE, TOP_LEAN = 0.6, 6.0, np.radians(10)
DIAGONALS = np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]]) / np.sqrt(2)


def wander(rng: np.random.Generator, optics: Optics, frames: int) -> Iterator[tuple[Image, Floats]]:
    """Frames and true poses of a robot that darts, spins and leans all over the arena."""
    renderer = FrameRenderer(optics, ARENA, seed=int(rng.integers(1 << 32)))
    far = np.array([ARENA.length, ARENA.width])
    pose = np.append(rng.uniform(0.3, 0.7, 2) * far, rng.uniform(-np.pi, np.pi))
    for index in range(frames):
        if index % 10 == 0:
            way = rng.uniform(0, 1, 2) * far - pose[:2]
            speed = min(rng.uniform(0, TOP_SPEED), np.linalg.norm(way) / (10 * FRAME_TIME))
            yaw_rate = rng.uniform(-TOP_YAW_RATE, TOP_YAW_RATE)
            velocity = np.append(way / np.linalg.norm(way) * speed, yaw_rate)
        pose = pose + velocity * FRAME_TIME
        lean = rng.uniform(0, TOP_LEAN) * np.exp(2j * np.pi * rng.uniform())
        yaw, pitch, roll = np.diag([lean.real, lean.imag, pose[2]])[::-1]
        rotation = cv2.Rodrigues(yaw)[0] @ cv2.Rodrigues(pitch)[0] @ cv2.Rodrigues(roll)[0]
        position = np.append(pose[:2], HEIGHT)
        limbs = np.stack([0.03 * DIAGONALS - (0, 0, 0.04), 0.13 * DIAGONALS - (0, 0, 0.09)], 1)
        yield renderer.render(position, rotation, position + limbs @ rotation.T, velocity), pose


def accuracy(cameras: int, frames: int, seed: int) -> None:
    errors, latencies, bumps = np.full((cameras, frames, 2), np.nan), [], 0
    for camera in range(cameras):
        rng = np.random.default_rng(seed + camera)
        optics = Optics.draw(rng, ARENA, CAMERA_TILT)
        tracker = Tracker(optics.calibration(rng), ARENA, HEIGHT)
        for index, (image, (x, y, yaw)) in enumerate(wander(rng, optics, frames)):
            start = time.perf_counter()
            pose = tracker.locate(image)
            if index:  # the first frame is searched whole
                latencies.append(1e3 * (time.perf_counter() - start))
            if pose is not None:
                turn = np.angle(np.exp(1j * (pose.yaw - yaw)), deg=True)
                errors[camera, index] = 1e3 * np.hypot(pose.x - x, pose.y - y), turn
        bumps += tracker.bumps
    overall = np.sqrt(np.nanmean(errors**2, axis=(0, 1)))
    worst = np.sqrt(np.nanmean(errors**2, axis=1)).max(axis=0)
    found = np.isfinite(errors[..., 0]).mean()
    for index, (what, unit, limit) in enumerate([("Position", "mm", 1.5), ("Yaw", "deg", 0.5)]):
        figure = f"{overall[index]:.2f} {unit} RMS, {worst[index]:.2f} on the worst camera"
        report(f"{what} error, emulated", figure, f"{limit} {unit}", overall[index] <= limit)
    figure = f"{found:.2%} of {cameras * frames} frames, {bumps} false bumps"
    report("Robot found, emulated", figure, "99.5%", found >= 0.995)
    median, slow, slowest = np.percentile(latencies, [50, 99, 99.9])
    print(f"       Latency: median {median:.2f} ms, 99% {slow:.2f} ms, 99.9% {slowest:.2f} ms")


def speed(frames: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    optics = Optics.draw(rng, ARENA, CAMERA_TILT)
    camera = optics.calibration(rng)
    start = time.perf_counter()
    greys = [image for image, _ in wander(rng, optics, frames)]
    rendering = (time.perf_counter() - start) / frames
    images = [cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR) for grey in greys]  # as a webcam gives them
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_6X6_250))

    def ours() -> None:
        tracker = Tracker(camera, ARENA, HEIGHT)  # latching is paid for too
        for image in images:
            tracker.locate(image)

    def whole_image() -> None:
        for image in images:
            detector.detectMarkers(cv2.undistort(image, camera.matrix, camera.distortion))

    seconds = seconds_each({"ours": ours, "whole": whole_image}, rounds=3)
    fast, slow = (1e3 * seconds[name] / frames for name in ("ours", "whole"))
    figure = f"{slow / fast:.1f}x, {fast:.3f} ms against {slow:.2f} ms"
    report("Tracking one frame", figure, "15x", slow / fast >= 15)
    report("Rendering one frame", f"{1e3 * rendering:.2f} ms", "1.5 ms", rendering <= 1.5e-3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=20)
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    accuracy(options.cameras, options.frames, options.seed)
    speed(options.frames, options.seed)
