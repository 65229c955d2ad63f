"""Small programs for commands.py to time: python_calls.py NAME SIZE."""

import sys
from pathlib import Path

TASK, SEED = "twinloop.envs:twinloop/AntGoto-v0", 731


def single(steps: int) -> None:
    import gymnasium

    with gymnasium.make(TASK, policy="shipped") as env:
        observation, _ = env.reset(seed=SEED)
        for _ in range(steps):
            observation, _, *ended, _ = env.step(env.unwrapped.policy.act(observation))
            if any(ended):
                observation, _ = env.reset()


def batch(robots: int) -> None:
    import gymnasium

    envs = gymnasium.make_vec(TASK, robots, policy="shipped")
    observations, _ = envs.reset(seed=SEED)
    for _ in range(100):
        observations, *_ = envs.step(envs.unwrapped.policy.act(observations))
    envs.close()


def read(episodes: int) -> None:
    from twinloop.core.episode_log import read_log

    assert len(read_log(Path("walks/episodes.mcap")).episodes) == episodes


def film(frames: int) -> None:
    """The input of `twinloop track`."""
    import cv2
    import numpy as np
    from tracking import ARENA, CAMERA_TILT, wander

    from twinloop.emulator.optics import Optics

    rng = np.random.default_rng(SEED)
    optics = Optics.draw(rng, ARENA, CAMERA_TILT)
    camera = optics.calibration(rng)
    np.savez("camera.npz", mtx=camera.matrix, dist=camera.distortion)
    video = cv2.VideoWriter("walk.avi", cv2.VideoWriter.fourcc(*"MJPG"), 30, optics.size)
    for image, _ in wander(rng, optics, frames):
        video.write(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
    video.release()


if __name__ == "__main__":
    {job.__name__: job for job in (single, batch, read, film)}[sys.argv[1]](int(sys.argv[2]))
