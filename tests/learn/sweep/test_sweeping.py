import csv
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats
from typer.testing import CliRunner

from twinloop.app.cli import app
from twinloop.core.policy_file import read_policy
from twinloop.envs.policies import plan
from twinloop.envs.results import summarise
from twinloop.envs.runner import run
from twinloop.learn.sweep.file import Search
from twinloop.learn.sweep.search import run_search
from twinloop.learn.sweep.sweeping import Sweep

BIN = Path(sys.executable).parent
QUICK = "evaluate.episodes = 2\n"


def figures(outcome):
    return {result.cell.name: result.figures for result in outcome.results}


def counts(outcome):
    return outcome.trainings, outcome.evaluations


def test_the_table_and_plot_hold_what_direct_runs_give(desk):
    text = "measure = 'mean_speed'\nvariants.'=[b]$x_$'.train.history = [1, 2]\n" + QUICK
    words = ["sweep", str(desk.write(text)), "--out", str(desk.out), "--workers", "1"]
    first = CliRunner().invoke(app, [*words, "--json"], catch_exceptions=False)
    found = json.loads(first.stdout)
    assert "Training 4 is done" in first.stderr
    settings = {"robot": str(desk.folder / "mine.toml"), "engine": "mujoco", "max_seconds": 0.5}
    speeds = [
        summarise(list(run(plan("ant/sprint", cell["policy"], "twin", settings), 2, 500 + seed)))
        for seed, cell in enumerate(found["cells"][2:])
    ]
    expected = stats.ttest_1samp([each["mean_speed"] for each in speeds], 0).confidence_interval()
    row = list(csv.DictReader(Path(found["table"]).read_text().splitlines()))[1]
    assert (row["variant"], row["history"], row["seeds"]) == ("'=[b]$x_$", "2", "2")
    assert [float(row[f"mean_speed_{end}"]) for end in ("low", "high")] == pytest.approx(expected)
    assert Image.open(found["plot"]).width > 500
    again = CliRunner().invoke(app, words).stdout
    assert "=[b]$x_$" in again and "twin, mujoco" in again and "Trained 0 and evaluated 0" in again
    listed = [float(word) for word in again.splitlines()[2].split()[-2:]]
    assert listed == pytest.approx([each["mean_speed"] for each in speeds], abs=0.01)


def test_only_what_is_missing_or_forced_is_done(desk):
    def sweep(text=QUICK, **options):
        return Sweep(desk.write(text)).run(desk.out, workers=1, **options)

    assert {r.problem for r in sweep(only="evaluate").results} == {"It has not been trained."}
    assert counts(sweep(only="train")) == (2, 0)
    wider = sweep(QUICK + "conditions = { usual = {}, middling.randomise = false }")
    assert counts(wider) == (0, 4)
    assert counts(sweep()) == (0, 0)
    assert counts(sweep(only="evaluate", force=True)) == (0, 2)
    forced = sweep(force=True)
    assert counts(forced) == (2, 2) and len(desk.events("finished")) == 4
    assert list(figures(forced).values()) == list(figures(wider).values())[:2]


def test_a_failing_cell_is_explained_and_spares_the_others(desk):
    path = desk.write(QUICK + "train.fate = ['diverge', 'die', 'finish']")
    path.write_text(path.read_text().replace("[0, 1]", "[0]"))
    diverged, dead, sound = Sweep(path).run(desk.out, workers=1).results
    assert "Training has diverged" in diverged.problem and "died 3 times" in dead.problem
    assert sound.figures["episodes"] == 2


def test_a_killed_local_worker_changes_nothing(desk):
    sweep = Sweep(desk.write(QUICK))
    desk.trap.touch()
    with ThreadPoolExecutor() as thread:
        running = thread.submit(sweep.run, desk.out, workers=2)
        os.kill(desk.held(lambda: not running.done())["pid"], signal.SIGKILL)
    assert sorted(event["seed"] for event in desk.events("finished")) == [0, 1]
    assert figures(running.result()) == figures(sweep.run(desk.folder / "calm", workers=1))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_sweep_leaves_no_worker_and_keeps_what_is_finished(desk, how):
    path = desk.write(QUICK)
    desk.trap.touch()
    words = [BIN / "twinloop", "sweep", path, "--out", desk.out, "--workers", "1"]
    with subprocess.Popen([*words, "--only", "train"], stderr=subprocess.PIPE, text=True) as sweep:
        desk.held(lambda: sweep.poll() is None)
        next(line for line in sweep.stderr if line.startswith("1 of 2"))
        sweep.send_signal(how)
        # The worker shares this pipe, which therefore ends only when it does.
        assert "Traceback" not in sweep.stderr.read()
    assert len(list(desk.out.rglob("training.json"))) == 1


def test_a_search_resumes_from_its_records_with_any_number_of_workers(desk):
    text = QUICK + "measure = 'miss'\n[search]\ngoal = 'lowest'\nspace.knob = {low=0.0, high=9.0}\n"
    first = Sweep(desk.write(text + "trials = 4")).run(desk.out, workers=2)
    longer = Sweep(desk.write(text + "trials = 6")).run(desk.out, workers=1)
    assert counts(longer) == (4, 4) and figures(first).items() <= figures(longer).items()
    tried = [dict(result.cell.labels)["knob"] for result in longer.results]
    assert longer.best == {"knob": min(tried, key=lambda knob: abs(knob - 3))}


def test_tpe_closes_in_on_the_best_and_random_search_does_not():
    def late_misses(sampler):
        tried = []

        def score(trials):
            tried.extend(trial["x"] for trial in trials)
            return [None if trial["x"] > 9 else -abs(trial["x"] - 3) for trial in trials]

        space = {"x": {"low": 0.0, "high": 10.0}}
        run_search(Search(trials=48, sampler=sampler, space=space), score)
        return np.median(np.abs(np.array(tried[24:]) - 3))

    assert late_misses("tpe") < 1 < late_misses("random")


ISOLATED = ["unshare", "--user", "--map-root-user", "--net"]


def test_a_cluster_that_loses_a_worker_gives_the_results_of_a_local_run(desk, tmp_path):
    probe = [*ISOLATED, "ip", "link", "set", "lo", "up"]
    try:
        subprocess.run(probe, check=True, capture_output=True, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        pytest.skip(f"no network namespace can be made: {getattr(error, 'stderr', error)}")
    path = desk.write(QUICK + "train = { algo = 'ppo', robot_minutes = 2, width = 8 }")
    desk.trap.touch()
    script = Path(__file__).with_name("cluster_run.py")
    words = [*ISOLATED, sys.executable, script, path, desk.out]
    remote = json.loads(subprocess.check_output(words, cwd=tmp_path))

    (held,), finished = desk.events("held"), desk.events("finished")
    assert sorted(event["seed"] for event in finished) == [0, 1]
    assert finished[-1]["parent"] != held["parent"]
    assert not any(Path(event["file"]).is_relative_to(desk.folder) for event in finished)
    local = Sweep(path).run(tmp_path / "local", workers=1)
    assert (remote["trainings"], remote["evaluations"]) == counts(local) == (2, 2)
    assert local.results[0].figures != local.results[1].figures
    for theirs, ours in zip(remote["cells"], local.results, strict=True):
        assert theirs["figures"] == ours.figures
        there, here = read_policy(Path(theirs["policy"])), read_policy(ours.policy)
        assert there.header == here.header
        assert len(here.weights.layers[0][1]) == 8
        np.testing.assert_equal(there.weights.layers, here.weights.layers)
