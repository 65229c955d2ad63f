from pathlib import Path

import numpy as np
import pytest

from twinloop.app.tui.families.ant import SURROUND
from twinloop.core.arena import Arena
from twinloop.core.episode_log import read_log
from twinloop.core.policy_file import read_policy
from twinloop.envs.catalogue import TASKS


def the_log(folder="runs"):
    (path,) = Path(folder).rglob("*.mcap")
    return read_log(path)


async def test_run_walks_to_the_goal_and_episodes_replays_it(cockpit, spy):
    async with cockpit("ant/goto", supply="RD6006") as user:
        user.app.screen.query_one("#count").value = "1"
        await user.pilot.press("g")
        await user.sees("Finished")
        (episode,) = the_log().episodes
        assert np.linalg.norm(spy.now.pose[:2] - episode.start["goal"][:2]) < 0.03
        assert spy.now.driven == 0
        shown = user.screen()
        assert "1 of 1 succeeded" in shown
        assert f"{episode.end['total_reward']:+.2f}" in shown
        assert all(part in shown for part in ("progress", "Missed 0", "Link errors 0", " A"))

        steps = len(spy.states)
        await user.pilot.press("5")
        await user.sees("ended: success")
        trail = user.app.screen.panel.map.trail
        assert list(trail[-1]) == episode.steps[-1]["reading"]["pose"][:2]
        await user.pilot.press("left", "left")
        assert list(trail[-1]) == episode.steps[-3]["reading"]["pose"][:2]
        assert len(spy.states) == steps


async def test_run_pauses_stops_and_goes_home(cockpit, spy):
    arena = Arena()
    async with cockpit("ant/cross") as user:
        user.app.screen.query_one("#policy").value = "reference-gait"
        await user.pilot.press("g")
        await user.until_state("running")
        await user.wait(0.4)
        user.strike("p")
        await user.until_state("paused")
        await user.wait(0.4)
        held = spy.now
        await user.wait(0.4)
        assert spy.now.driven == 8
        assert spy.now.pose == pytest.approx(held.pose, abs=0.004)

        user.strike("p")
        await user.until(lambda: spy.now.pose[0] > held.pose[0] + 0.04)
        user.strike("x")
        await user.until_state("ready")
        assert spy.now.driven == 0
        # The log must not pass off what came after the pause as a result of the step before.
        last = the_log().episodes[0].steps[-1]["reading"]["pose"]
        assert last[0] < held.pose[0] + 0.015

        user.strike("h")
        await user.sees("At the start")
        assert spy.now.pose[:2] == pytest.approx([0.1 * arena.length, arena.width / 2], abs=0.025)
        assert spy.now.driven == 0


async def test_drive_obeys_keys_clicks_and_jogs_and_records(cockpit, spy):
    arena = Arena()
    async with cockpit("ant/cross") as user:
        await user.pilot.press("2", "w")
        assert "Press g first" in user.screen()
        assert user.app.job is None
        await user.pilot.press("g")
        await user.until_state("driving")

        start = spy.now
        await user.wait(0.8, holding="a")
        await user.wait(0.8)
        ahead, left, _ = spy.now.pose - start.pose
        assert left > 0.04 > abs(ahead)

        start = spy.now
        for key in ("right_square_bracket", "right_square_bracket", *["plus"] * 8):
            user.strike(key)
        await user.until(lambda: spy.now.angles[1] - start.angles[1] > 0.3)
        assert abs(spy.now.angles[0] - start.angles[0]) < 0.1

        # Two thirds along and halfway up a map whose width the arena fills.
        view = user.app.screen.panel.map
        width, height = view.size
        await user.pilot.click(view, offset=(1 + width // 3, 1 + height // 2))
        await user.wait(2.2)
        x = (arena.length + 2 * SURROUND) / 3 - SURROUND
        assert spy.now.pose[:2] == pytest.approx([x, arena.width / 2], abs=0.035)

        user.strike("r")
        await user.until_state("waiting")
        await user.wait(0.3)
        await user.until(lambda: user.app.screen.table.row_count, holding="w")
        user.strike("x")
        await user.until_state("ready")
    log = the_log("runs/demonstrations/ant-cross")
    steps = log.episodes[0].steps
    assert (log.run["policy"], bool(log.episodes[0].end)) == ("keyboard", True)
    assert steps[-1]["reading"]["pose"][0] > 0.3
    # It begins with the first key, and has no gap.
    assert steps[15]["reading"]["pose"][0] > steps[0]["reading"]["pose"][0] + 0.01
    times = [record["time"] for record in (log.episodes[0].start, *steps)]
    assert np.diff(times) == pytest.approx(1 / 30, abs=0.005)


async def test_training_on_the_robot_is_stopped_and_resumed_and_run_offers_its_policy(cockpit, spy):
    async with cockpit("ant/sprint", unit="1") as user:
        await user.pilot.press("3")
        screen = user.app.screen
        screen.query_one("#where").value = "emulator"
        screen.query_one("#minutes").value = "soon"
        await user.pilot.press("g")
        assert "must be a number" in user.screen()
        screen.query_one("#minutes").value = ""
        screen.query_one("#settings").value = "max_seconds=1"
        await user.pilot.press("g")
        await user.until(lambda: spy.now.driven == 8)
        user.strike("space")
        await user.until_state("emergency")
        assert spy.now.driven == 0

        wanted = 2 + sum(bool(episode.end) for episode in the_log().episodes)
        screen.query_one("#settings").value += f" max_episodes={wanted}"
        user.strike("g")
        await user.sees("Trained on")
        assert "100%" in user.screen()
        assert f"Return: {screen.curve[-1].mean_return:z.1f}" in user.screen()
        trained = read_policy(Path("runs/ant-sprint-emulator/policy.safetensors"))
        assert trained.header.provenance.trained_on == "emulated, unit 1"
        assert (len(screen.curve), spy.now.driven) == (wanted, 0)
        await user.pilot.press("1")
        user.app.screen.query_one("#policy").value = "runs/ant-sprint-emulator"

    async with cockpit("ant/sprint") as user:
        await user.pilot.press("3")
        user.app.screen.query_one("#where").value = "emulator"
        await user.sees("Press g to resume")
        assert [point.mean_return for point in user.app.screen.curve] == [
            point.mean_return for point in screen.curve
        ]


async def test_set_up_runs_the_doctor_without_moving_the_robot(cockpit, spy):
    async with cockpit("ant/cross", supply="RD6012") as user:
        await user.pilot.press("4", "end", "enter")
        await user.sees("Type the port")
        await user.pilot.press("escape", "up", "enter")
        await user.sees("\N{CHECK MARK} done")
        assert "Nothing failed (emulated, unit 0)" in user.screen()
        assert "RD6012" in user.app.screen.transcript.text().plain
    assert {state.driven for state in spy.states} == {0}


async def test_set_up_shows_a_commands_error_in_its_output(cockpit):
    async with cockpit("ant/cross") as user:
        await user.pilot.press("4")
        user.app.screen.query_one("#command").value = "report nowhere"
        await user.pilot.press("enter")
        await user.sees("Error: There is no file or folder nowhere")


async def test_a_device_without_a_rig_starts_at_set_up(cockpit):
    async with cockpit("ant/cross", on="device") as user:
        await user.sees("Rig file")
        await user.pilot.press("1")
        await user.sees("rig.toml")


async def test_every_task_can_be_chosen_and_drawn(cockpit):
    async with cockpit("ant/cross", on="twin") as user:
        for task in TASKS:
            user.app.screen.query_one("#task").value = task
            await user.sees(TASKS[task].summary[:30])
            assert user.app.screen.panel.family.setup.entry.name == task


async def test_a_damaged_log_is_named_and_its_name_stays_text(cockpit):
    Path("runs").mkdir()
    Path("runs/[bold]x[red].mcap").write_bytes(b"not a log at all")
    async with cockpit("ant/cross") as user:
        await user.pilot.press("5")
        await user.sees("runs/[bold]x[red].mcap is damaged")
