import json
import shutil

import numpy as np
import pytest
import torch

from twinloop.core.errors import InputError
from twinloop.core.network import Network
from twinloop.core.tensor_file import read_tensors
from twinloop.envs import runner
from twinloop.envs.assembly import set_up
from twinloop.envs.policies import plan
from twinloop.learn.optimal import crew, refinement
from twinloop.learn.optimal.dataset import DATASET_NAME, KIND, DatasetHeader, read_dataset
from twinloop.learn.optimal.generation import generate
from twinloop.learn.optimal.guesses import straight_lines
from twinloop.learn.optimal.pairs import split
from twinloop.learn.optimal.perceptron import Perceptron, Tape
from twinloop.learn.optimal.settings import OptimalSettings
from twinloop.learn.run_folder import RunFolder
from twinloop.learn.training import train

SMALL = {
    "trajectories": 128,
    "imitation_updates": 500,
    "corrections": 30,
    "tests": 200,
    "compared": 12,
}


class Stopped(Exception):
    pass


def dataset_in(folder):
    path = folder / DATASET_NAME
    return read_dataset(path, read_tensors(path, KIND, DatasetHeader)[0])


@pytest.fixture(scope="module")
def run(own_task, tmp_path_factory):
    out = tmp_path_factory.mktemp("pendulum")
    return train(own_task(), out, settings=SMALL, robot_minutes=200, workers=1)


def test_the_example_learns_to_reach_its_goals_at_nearly_the_least_cost(run, own_task):
    figures, out = run.figures, run.policy.parent
    assert figures["success_rate"] >= 0.9 and figures["held_rate"] >= 0.9
    assert figures["compared"] >= 10 and -0.1 < figures["excess_cost"] < 0.15
    assert 0 < figures["imitation_error"]["validation"] < 0.25
    assert json.loads((out / "evaluation.json").read_text())["tests"] == 200
    assert (out / "paths.png").read_bytes().startswith(b"\x89PNG")
    episodes = list(runner.run(plan(own_task(), out, settings={"hold": 1}), 30))
    assert sum(episode.success for episode in episodes) >= 26


def test_a_copy_of_the_solver_that_chatters_at_the_goal_is_calmed(run, own_task, tmp_path):
    def held(name, **more):
        dataset = run.policy.with_name(DATASET_NAME)
        close = {"imitation_updates": 3000, "corrections": 0, "compared": 1, "dataset": dataset}
        options = {"settings": SMALL | close | more, "robot_minutes": 300, "workers": 1}
        return train(own_task(), tmp_path / name, **options).figures["held_rate"]

    assert held("copied", refine=False) < 0.1 and held("refined") > 0.9


def test_a_run_resumes_and_leaves_its_dataset_alone(run, own_task, tmp_path):
    out = shutil.copytree(run.policy.parent, tmp_path / "run")
    stored = (out / DATASET_NAME).read_bytes()
    more = train(own_task(), out, settings=SMALL | {"compared": 1}, robot_minutes=230, workers=1)
    assert more.resumed and more.curve[: len(run.curve)] == run.curve
    assert more.robot_seconds - run.robot_seconds == pytest.approx(30 * 60, rel=0.2)
    assert more.figures["success_rate"] >= 0.9
    assert (out / DATASET_NAME).read_bytes() == stored


def test_ctrl_c_keeps_every_update_so_far(run, own_task, tmp_path):
    def interrupt(point):
        raise KeyboardInterrupt

    settings = SMALL | {"dataset": run.policy.with_name(DATASET_NAME)}
    with pytest.raises(KeyboardInterrupt):
        train(own_task(), tmp_path, settings=settings, workers=1, report=interrupt)
    assert RunFolder(tmp_path).read()[0].steps == 100


def test_generation_stopped_and_resumed_on_more_workers_gives_the_same(run, own_task, tmp_path):
    def stop(share):
        if share > 0.4:
            raise Stopped

    setup, settings = set_up(own_task()), OptimalSettings(trajectories=32)
    with pytest.raises(Stopped):
        generate(setup, settings, tmp_path / DATASET_NAME, 1, stop)
    assert 0 < len(dataset_in(tmp_path)) < 32
    resumed = generate(setup, settings, tmp_path / DATASET_NAME, 2, lambda share: None)
    assert resumed.costs[:32] == pytest.approx(dataset_in(run.policy.parent).costs[:32], rel=1e-4)


def test_work_on_another_system_is_never_taken_for_this_one(run, own_task, tmp_path):
    heavier = own_task("def dynamics(self, s, c): return [s[1], 9.9 * np.sin(s[0]) + c[0]]")
    with pytest.raises(InputError, match="other dynamics, costs, bounds or tasks"):
        train(heavier, tmp_path, settings={"dataset": run.policy.with_name(DATASET_NAME)})
    with pytest.raises(InputError, match="holds a run with"):
        train(own_task(), run.policy.parent, settings=SMALL | {"width": 8})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("duration = (0.01, 0.04)", "Only 0 of the first 8 tasks.* seem infeasible"),
        (
            "def running_cost(self, s, c): return 1 if np.all(c[0] > 0) else 2",
            "`running_cost`.* no `if`",
        ),
        ("tuning = {'widht': 8}", "Did you mean 'width'"),
        ("tuning = {'trajectories': 200_000, 'intervals': 200}", "has room for"),
    ],
)
def test_a_problem_that_cannot_be_solved_is_named_and_leaves_nothing(
    own_task, tmp_path, line, message
):
    with pytest.raises(InputError, match=message):
        train(own_task(line), tmp_path, workers=1)
    assert not list(tmp_path.iterdir())


def test_a_solver_that_never_returns_is_replaced(own_task, monkeypatch):
    # Only the check of an answer calls it with a plain number.
    sleepy = own_task(
        "def final_cost(self, state, duration):",
        "    if isinstance(state[0], float) and state[0] > 0.5: __import__('time').sleep(600)",
        "    return 0",
    )
    setup, start = set_up(sleepy), np.zeros(2)
    stuck, sound = (
        crew.Order(start, end, straight_lines(setup.system, 35, start, end), 1)
        for end in (np.array([1.0, 0]), np.array([0.1, 0]))
    )
    monkeypatch.setattr(crew, "PATIENCE", 2)
    solvers = crew.Crew(setup, 35, 1)
    first, second = solvers.solve([stuck, sound])
    solvers.close()
    assert first == "never returned" and second.states[-1, 0] == pytest.approx(0.1, abs=1e-3)


def test_a_pair_is_a_node_and_a_later_one_of_the_same_trajectory(run, pendulum):
    dataset = dataset_in(run.policy.parent)
    training, validation = split(pendulum, dataset, relabel=0.5)
    assert not set(training.trajectories) & set(validation.trajectories)
    later = []
    for seen, action in zip(*validation.draw(200, np.random.default_rng(0)), strict=True):
        row, node = np.argwhere((dataset.states == seen[:2]).all(axis=2))[0]
        later.append(np.abs(dataset.states[row] - seen[:2] - seen[2:]).sum(axis=1).argmin())
        assert row in validation.trajectories and later[-1] > node
        assert action == dataset.actions[row, node]
    assert 0.4 < np.mean(np.array(later) == 35) < 0.7


def test_the_written_out_gradients_are_autograds():
    rng = np.random.default_rng(0)
    seen, slopes, says = rng.normal(1, 2, (3, 5, 4)), rng.normal(size=(3, 5, 2)), rng.random(5)
    network = Perceptron.untrained(seen[0], [6, 7, 2], rng)
    tape = Tape(network, 3, 5)
    for frame in range(3):
        tape.forward(frame, seen[frame])
    acted = Network(network.weights(), "swish", "tanh").act(seen[2])
    assert np.tanh(tape.logits[2]) == pytest.approx(acted, abs=1e-5)
    for frame in range(3):
        tape.backward(frame, slopes[frame])
    layers = [layer.double().requires_grad_() for layer in network.layers]
    values = torch.tensor((seen - network.mean) / network.scale)
    for layer in layers:
        logits = values @ layer[:-1] + layer[-1]
        values = torch.nn.functional.silu(logits)
    (logits * torch.tensor(slopes * says[:, None])).sum().backward()
    for ours, layer in zip(tape.gradients(says), layers, strict=True):
        assert ours.numpy() == pytest.approx(layer.grad.numpy(), abs=1e-4)


def test_the_gradient_through_an_episode_matches_finite_differences(run, pendulum, monkeypatch):
    monkeypatch.setattr(refinement, "episode_frames", lambda *_: 15)
    rng = np.random.default_rng(0)
    network = Perceptron.untrained(rng.normal(size=(99, 4)), [8, 1], rng)
    episodes = refinement.Episodes(pendulum, dataset_in(run.policy.parent), network)
    tasks = pendulum.sample(refinement.EPISODES, rng)
    episodes.play(*tasks)
    slopes, losses = episodes.go_back(tasks[1]).sum(axis=(0, 2)), []
    for nudge in (1e-3, -2e-3):
        network.layers[-1][-1] += nudge
        losses.append(episodes.play(*tasks)[0].sum(axis=0))
    assert slopes == pytest.approx((losses[0] - losses[1]) / 2e-3, rel=0.02, abs=1e-3)
