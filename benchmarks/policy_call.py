"""One policy call on numpy, beside Stable-Baselines3's `predict` on a network of the same size."""

import gymnasium
import torch
from measure import report, seconds_each
from stable_baselines3 import PPO

CALLS = 5000

if __name__ == "__main__":
    torch.set_num_threads(1)
    env = gymnasium.make("twinloop.envs:twinloop/AntSprint-v0", policy="shipped")
    observation, _ = env.reset(seed=0)
    batch_of_one, ours, theirs = observation[None], env.unwrapped.policy, PPO("MlpPolicy", env)
    seconds = seconds_each(
        {
            "ours": lambda: [ours.act(batch_of_one) for _ in range(CALLS)],
            "theirs": lambda: [
                theirs.predict(observation, deterministic=True) for _ in range(CALLS)
            ],
        }
    )
    ours_us, theirs_us = (1e6 * seconds[name] / CALLS for name in ("ours", "theirs"))
    figure = f"{ours_us:.1f} us, against {theirs_us:.0f}: {theirs_us / ours_us:.0f}x"
    report("one policy call", figure, "10x", theirs_us >= 10 * ours_us)
