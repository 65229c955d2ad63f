"""The hyperparameters of SAC and CrossQ. This imports no torch."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from twinloop.core.schema import Schema


@dataclass(frozen=True)
class Tuning:
    algorithm: Literal["crossq", "sac"] = "crossq"
    gamma: float = 0.9
    # Steps of real reward in each target. They bridge the camera's delay.
    lookahead: int = 3
    critic_layers: tuple[int, ...] = (128, 128)
    batch: int = 128
    capacity: int = 500_000
    critic_rate: float = 1e-3
    actor_rate: float = 1e-3
    # The weight of the actor's cost: its certainty, or its distance from an anchor.
    cost_weight: float = 0.05
    # For each action. With this, the weight is learnt, and starts from the above.
    target_entropy: float | None = None
    # CrossQ alone: critic updates for each of the actor's.
    policy_delay: int = 2


@dataclass(frozen=True)
class TwinRecipe:
    """For SAC in the batched twin."""

    tuning: Tuning
    # Seconds that the discount looks ahead.
    horizon: float
    noise: float
    # Steps of experience before the actor may change.
    critic_first: int


class ReplaySettings(Schema):
    """Those that `--set` can change there."""

    # Episodes of the scripted expert to start from.
    demonstrations: int = Field(default=0, ge=0, le=5000)
    hindsight: bool = False
    updates_per_step: float = Field(default=0.15, gt=0, le=32)
