"""Stable-Baselines3's PPO in the batched twin, with or without memory."""
