"""What passes between the process that drives the robot and the one that learns."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from twinloop.core.arrays import Floats
from twinloop.core.policy_file import PolicyFile, Provenance
from twinloop.core.schema import Schema
from twinloop.envs.assembly import Setup
from twinloop.learn.behaviour import Behaviour
from twinloop.learn.off_policy.experience import Experience
from twinloop.learn.run_folder import Checkpoint, CurvePoint, RunFolder

# A start from a gait lets it walk this many episodes, and then pretrains on them.
GAIT_EPISODES = 7


class LearnerSettings(Schema):
    """None stands for the default of the learner and its start."""

    updates_per_step: float | None = Field(default=None, gt=0, le=100)
    # The spread of exploration at first, as a share of half of each action's range.
    noise: float | None = Field(default=None, ge=0.02, le=1)
    variance: Literal["fixed", "learned"] | None = None
    mirror: bool = True


@dataclass(frozen=True)
class Lesson:
    experience: Experience
    # Without losses, which the learner adds.
    point: CurvePoint


@dataclass(frozen=True)
class Brief:
    setup: Setup
    folder: RunFolder
    state: Checkpoint
    provenance: Provenance
    settings: LearnerSettings
    start: PolicyFile | None
    from_gait: bool
    demonstrations: list[Experience]
    # Every episode that the run's logs hold. The checkpoint may have missed the last of them.
    earlier: list[Lesson]


@dataclass(frozen=True)
class Advice:
    """How to act in the next episode."""

    # None while the gait is still walking.
    behaviour: Behaviour | None
    std: Floats
    # An actor that copies its steps would learn to carry on any noise that has a course.
    white_noise: bool
    losses: dict[str, float]
    # What this took, and what the learner spent after the advice before.
    seconds: float
    seconds_before: float
