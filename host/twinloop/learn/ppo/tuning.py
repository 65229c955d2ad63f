"""PPO's hyperparameters. This imports no torch."""

from dataclasses import dataclass, replace

from pydantic import Field

from twinloop.core.schema import Schema


@dataclass(frozen=True)
class PpoTuning:
    steps_in_a_rollout: int = 2048
    batches: int = 4
    epochs: int = 5
    learning_rate: float = 3e-3
    final_learning_rate: float = 1e-4
    # Seconds that the discount looks ahead, whatever the action rate.
    horizon: float = 1.0
    gae: float = 0.9
    log_std: float = -0.8
    # A ceiling on the noise falls to this, so that no step of the task is left to the noise.
    final_log_std: float | None = None
    entropy_weight: float = 0.0
    layers: tuple[int, ...] = (64, 64)
    # A trained policy explores less, and learns slowly until its new critic is of use.
    fine_tuning_log_std: float = -1.5
    fine_tuning_rate_scale: float = 0.1
    # A value that hardly varies in the twin must not be magnified, as it may vary on a device.
    smallest_scale: float = 0.1
    # Whether the policy has an LSTM.
    memory: bool = False


class PpoSettings(Schema):
    """Those that `--set` can change. Each family of tasks has its own defaults."""

    learning_rate: float | None = Field(default=None, gt=0, le=0.1)
    horizon: float | None = Field(default=None, gt=0, le=100)
    epochs: int | None = Field(default=None, ge=1, le=100)
    entropy_weight: float | None = Field(default=None, ge=0, le=1)
    width: int | None = Field(default=None, ge=4, le=1024)

    def over(self, tuning: PpoTuning) -> PpoTuning:
        changed = replace(tuning, **self.model_dump(exclude={"width"}, exclude_none=True))
        return replace(
            changed,
            final_learning_rate=min(changed.final_learning_rate, changed.learning_rate),
            layers=tuple(self.width or size for size in tuning.layers),
        )
