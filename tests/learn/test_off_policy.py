import gymnasium
import numpy as np
import pytest
import torch

from twinloop.core.errors import InputError
from twinloop.learn.networks import Actor
from twinloop.learn.off_policy.actor_critic import ActorCritic, ActorCriticTuning
from twinloop.learn.off_policy.agent import Agent
from twinloop.learn.off_policy.experience import Experience
from twinloop.learn.off_policy.pretraining import pretrain
from twinloop.learn.off_policy.replay import Replay
from twinloop.learn.off_policy.tuning import Tuning
from twinloop.learn.torch_state import load_state, state_of


@pytest.fixture(autouse=True)
def seeded():
    torch.set_num_threads(1)
    torch.manual_seed(0)


def network_of(actor):
    return actor.behaviour().network()


def matching(rng, steps=100, copied=False):
    """The best action is half of what is observed."""
    seen = rng.uniform(-1, 1, (steps + 1, 2))
    actions = seen[:-1] / 2 if copied else rng.uniform(-1, 1, (steps, 2))
    return Experience(seen, actions, -np.square(actions - seen[:-1] / 2).sum(axis=1), False)


@pytest.mark.parametrize("terminated", [False, True])
def test_replay_sums_the_next_rewards_and_stops_at_the_end(terminated):
    replay = Replay(10, 1, 1, gamma=0.5, lookahead=2, seed=0)
    replay.add(Experience(np.c_[0:4], np.c_[10:13], np.array([1.0, 2, 4]), terminated))
    rows = {tuple(row) for row in torch.hstack(replay.sample(100)).tolist()}
    # Observation, action, later observation, whether that is final, return and discount.
    assert rows == {
        (0, 10, 2, 0, 2, 0.25),
        (1, 11, 3, terminated, 4, 0.25),
        (2, 12, 3, terminated, 4, 0.5),
    }


def test_a_full_replay_drops_its_oldest_steps():
    replay = Replay(4, 1, 1, gamma=0.5, lookahead=1, seed=0)
    for first in (0, 3):
        replay.add(Experience(np.c_[first : first + 4], np.zeros((3, 1)), np.zeros(3), False))
    assert replay.tensors()["replay"][:, 0].tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize("algorithm", ["crossq", "sac"])
def test_an_agent_finds_the_best_action_and_survives_a_checkpoint(algorithm):
    def new_agent():
        tuning = Tuning(algorithm, 0.1, 1, (32, 32), 64, critic_rate=5e-3, actor_rate=5e-3)
        return Agent(Actor([2, 16, 2], "relu", "tanh", 0.3), tuning, 0)

    agent, restored = new_agent(), new_agent()
    agent.add(matching(np.random.default_rng(0), 2000))
    agent.update(400)
    load_state(restored.parts, state_of(agent.parts))
    seen = np.random.default_rng(1).uniform(-1, 1, (50, 2))
    assert np.abs(network_of(restored.actor).act(seen) - seen / 2).mean() < 0.1


def test_pretraining_copies_the_actions_and_reports_each_split():
    rng = np.random.default_rng(0)
    episodes = [matching(rng, copied=True) for _ in range(7)]
    learner = ActorCritic(Actor([2, 16, 2], "relu", "clip", 0.3), ActorCriticTuning(), 0)
    errors = pretrain(learner, episodes, lambda episode: [episode], True, 0)
    assert len(errors) == 6 and max(errors.values()) < 0.05
    assert network_of(learner.actor).act(np.array([0.8, -0.4])) == pytest.approx([0.4, -0.2], 0.1)
    with pytest.raises(InputError, match="needs 3 episodes"):
        pretrain(learner, episodes[:2], lambda episode: [episode], True, 0)


@pytest.mark.parametrize("learn_variance", [False, True])
def test_the_actor_critic_solves_cartpole(learn_variance):
    env, rng = gymnasium.make("CartPole-v1"), np.random.default_rng(0)
    actor = Actor([4, 32, 1], "relu", "clip", 0.5)
    actor.scale.copy_(torch.tensor([1, 1, 0.1, 1]))
    tuning = ActorCriticTuning(
        gamma=0.99, trace=0.9, actor_rate=1e-3, learn_variance=learn_variance
    )
    learner = ActorCritic(actor, tuning, 0)

    def play(seed, std):
        """The action's sign is the side that the cart is pushed to."""
        network, seen, actions, ended = network_of(actor), [env.reset(seed=seed)[0]], [], False
        while not ended:
            actions.append(network.act(seen[-1], std * rng.standard_normal(1)))
            observation, _, fell, timed_out, _ = env.step(int(actions[-1].item() > 0))
            seen.append(observation)
            ended = fell or timed_out
        return Experience(np.array(seen), np.array(actions), np.ones(len(actions)), fell)

    for episode in range(300):
        learner.add(play(episode, actor.std()))
        learner.update(10)
        if episode % 10 == 9 and all(len(play(1000 + n, 0)) == 500 for n in range(10)):
            break
    assert np.mean([len(play(2000 + n, 0)) for n in range(100)]) >= env.spec.reward_threshold
    assert (actor.std() != pytest.approx(0.5)) == learn_variance
