"""Each learner, as tuned for each start."""

from dataclasses import dataclass, replace

from twinloop.core.errors import InputError
from twinloop.core.network import Squash
from twinloop.learn.networks import Actor
from twinloop.learn.off_policy.actor_critic import ActorCritic, ActorCriticTuning
from twinloop.learn.off_policy.agent import Agent
from twinloop.learn.off_policy.tuning import Tuning
from twinloop.learn.on_robot.messages import Brief

ACTOR_LAYERS = (64, 64)


@dataclass(frozen=True)
class Recipe:
    tuning: Tuning | ActorCriticTuning
    updates_per_step: float
    noise: float
    # Steps of experience before the actor may change.
    critic_first: int
    # For a new actor. One that copies logged actions must be able to reach their limits.
    squash: Squash = "clip"
    # The share of the way that the saved policy moves to the actor, for each second of experience.
    smoothing: float = 1.0
    # The same for the anchor, so that a policy can go far from its start, though not at once.
    anchor_drag: float = 0.0
    white_noise: bool = False


FROM_SCRATCH = Recipe(
    Tuning(cost_weight=0.01), updates_per_step=2, noise=0.6, critic_first=100, squash="tanh"
)
FINE_TUNING = Recipe(
    Tuning(cost_weight=0.3, actor_rate=3e-4),
    updates_per_step=2,
    noise=0.3,
    critic_first=200,
    smoothing=0.08,
    anchor_drag=0.05,
)
ACTOR_CRITIC = Recipe(
    ActorCriticTuning(), updates_per_step=0.5, noise=0.25, critic_first=200, white_noise=True
)


def make_learner(brief: Brief) -> tuple[Agent | ActorCritic, Recipe]:
    chosen, algorithm, seed = brief.settings, brief.provenance.algorithm, brief.provenance.seed
    head_start = bool(brief.start or brief.from_gait or brief.demonstrations)
    recipe = FINE_TUNING if head_start else FROM_SCRATCH
    if algorithm == "actor-critic":
        recipe = ACTOR_CRITIC
    recipe = replace(
        recipe,
        updates_per_step=chosen.updates_per_step or recipe.updates_per_step,
        noise=chosen.noise or recipe.noise,
    )
    interface, tuning = brief.state.interface, recipe.tuning
    actor = Actor.starting(
        brief.start, interface, ACTOR_LAYERS, "relu", recipe.squash, recipe.noise
    )
    if isinstance(tuning, ActorCriticTuning):
        if actor.squash != "clip":
            raise InputError(
                "The actor-critic cannot start from a policy that CrossQ or SAC began."
            )
        tuning = replace(tuning, learn_variance=chosen.variance == "learned")
        return ActorCritic(actor, tuning, seed), recipe
    if head_start and chosen.variance == "learned":
        raise InputError(f"With a head start, {algorithm} keeps its variance fixed.")
    if head_start:
        actor.drop_anchor()
    elif chosen.variance == "fixed":
        actor.log_std.requires_grad_(False)
    tuning = replace(tuning, algorithm="sac" if algorithm == "sac" else "crossq")
    return Agent(actor, tuning, seed), recipe
