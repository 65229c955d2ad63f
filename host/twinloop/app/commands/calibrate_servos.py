"""twinloop calibrate servos"""

import math
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from twinloop.app.board_options import PortOption, RobotOption, means_an_arm
from twinloop.app.calibrating import OutOption, announce, remind_to_name, rig_in_use
from twinloop.app.commands.calibrate_arm import LeaderFlag, arm_servos
from twinloop.app.console import JsonFlag, notes, print_json, progress, results
from twinloop.app.options import RigOption, SeedOption, SetOption, parse_settings
from twinloop.core.errors import InputError

if TYPE_CHECKING:
    from twinloop.calibration.servos.procedure import Outcome
    from twinloop.core.guidance import Operator
    from twinloop.robots.description import Robot


class Pass(StrEnum):
    GUIDED = "guided"
    AUTOMATIC = "automatic"


def servos(
    out: OutOption,
    robot: RobotOption = None,
    earlier: Annotated[
        Path | None,
        typer.Option("--from", help="A walker's earlier calibration, or LeRobot's of an arm."),
    ] = None,
    only: Annotated[Pass | None, typer.Option(help="Run one of the two passes alone.")] = None,
    on: Annotated[
        str, typer.Option(metavar="device|emulator", help="Where the robot is.")
    ] = "device",
    by_hand: Annotated[
        bool, typer.Option("--by-hand", help="On the emulator, answer the prompts yourself.")
    ] = False,
    leader: LeaderFlag = False,
    port: PortOption = None,
    seed: SeedOption = 0,
    settings: SetOption = None,
    rig: RigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find each servo's zero and safe ends.

    On a walker you jog each joint by eye, and then it refines the trims under the camera. That
    also finds each servo's joint, direction and gain, and the IMU's mounting. On an arm you move
    the limp joints by hand, or import LeRobot's file.

    Example: twinloop calibrate servos --out servos.toml
    """
    in_use = rig_in_use(rig, on, port)
    if means_an_arm(robot, in_use):
        from twinloop.calibration.arm.bench import WhichArm

        if only or by_hand:
            raise InputError("--only and --by-hand go with a walker.")
        which = WhichArm(on, robot, in_use, port, parse_settings(settings), leader)
        return arm_servos(which, out, earlier, seed, as_json)
    if leader or port or (earlier and earlier.suffix.lower() == ".json"):
        raise InputError("--leader, --port and LeRobot's files go with an arm: add --robot so101.")
    from twinloop.app.terminal_operator import terminal_operator
    from twinloop.calibration.bench import open_bench
    from twinloop.calibration.servos.procedure import calibrate_servos
    from twinloop.envs.ant.setup import AntSetup
    from twinloop.hardware.calibrations import require_real
    from twinloop.hardware.servo_calibration import read_servo_calibration

    defaults = {"robot": robot} if robot else {}
    setup = AntSetup("ant/cross", on, parse_settings(settings), rig, defaults)
    start = None if earlier is None else read_servo_calibration(earlier, setup.robot)
    if on == "device":
        require_real(earlier)
    with ExitStack() as stack:
        bench = stack.enter_context(open_bench(setup, seed))
        operator: Operator | None
        if only is Pass.AUTOMATIC:
            operator = None
        elif bench.world is None or by_hand:
            operator = stack.enter_context(terminal_operator())
        else:
            from twinloop.emulator.servo_user import ServoUser

            operator = ServoUser(bench.world, bench.arena, seed, notes.print)
        bar = progress()
        task = bar.add_task("Tilting under the camera", start=False)

        def show_progress(done: int, total: int) -> None:
            if not bar.tasks[0].started:
                stack.enter_context(bar)
                bar.start_task(task)
            bar.update(task, completed=done, total=total)

        refine = only is not Pass.GUIDED
        outcome = calibrate_servos(bench, operator, out, setup.label, start, refine, show_progress)
    summary = _summarise(setup.robot, outcome) | {"label": setup.label}
    if not as_json:
        _print(summary)
    summary |= announce(out, outcome.previous)
    named = setup.rig.board.servo_calibration if setup.rig else None
    remind_to_name(out, "board", named, in_use, key="servo_calibration")
    if setup.rig and setup.rig.imu.forward and outcome.calibration.imu:
        notes.print(
            "The rig's [imu] forward overrides the measured mounting. Remove it to use that."
        )
    if as_json:
        print_json(summary)


def _summarise(robot: "Robot", outcome: "Outcome") -> dict[str, Any]:
    from twinloop.calibration.servos import verdict
    from twinloop.hardware.servo_calibration import PulseMap

    calibration, fit = outcome.calibration, outcome.fit
    pulses = PulseMap(robot, calibration)
    joints: dict[str, dict[str, object]] = {}
    for index, (name, limit) in enumerate(zip(robot.joint_names, pulses.limits, strict=True)):
        joints[name] = {
            "channel": limit.channel,
            "mirrored": bool(pulses.us_per_rad[index] < 0),
            "centre_us": pulses.centre_us[index],
            "us_per_rad": abs(pulses.us_per_rad[index]),
            "reach": pulses.reach[:, index].tolist(),
        }
        if fit is not None:
            joints[name] |= {
                "offset": fit.offset[index],
                "offset_sigma": fit.offset_sigma[index],
                "offset_observable": bool(verdict.observable_offsets(fit)[index]),
                "gain": fit.gain[index],
                "gain_sigma": fit.gain_sigma[index],
                "gain_observable": bool(verdict.observable_gains(fit)[index]),
            }
    return {
        "joints": joints,
        "imu": calibration.imu and calibration.imu.model_dump(),
        "cannot_tell": verdict.cannot_tell(robot, fit) if fit else [],
    }


def _print(summary: dict[str, Any]) -> None:
    from rich.table import Table

    refined = any("offset" in joint for joint in summary["joints"].values())
    table = Table("Joint", "Channel", "Centre us", "Reach deg", box=None)
    for heading in refined * ["Was off, deg", "Gain off, %"]:
        table.add_column(heading)
    for name, joint in summary["joints"].items():
        low, high = (round(math.degrees(angle)) for angle in joint["reach"])
        row = [f"{joint['channel']}", f"{joint['centre_us']:.0f}", f"{low} to {high}"]
        for key, scale in refined * [("offset", math.degrees(1)), ("gain", 100)]:
            row.append(f"{scale * joint[key]:+.1f} ± {2 * scale * joint[f'{key}_sigma']:.1f}")
        table.add_row(name, *row)
    results.print(f"Servos ({summary['label']})", style="bold")
    results.print(table)
    if imu := summary["imu"]:
        forward, bias = (", ".join(f"{x:.3f}" for x in imu[k]) for k in ("forward", "gyro_bias"))
        results.print(f"IMU: forward is ({forward}), and the gyro's bias is ({bias}) rad/s.")
    for line in summary["cannot_tell"]:
        results.print(line)
