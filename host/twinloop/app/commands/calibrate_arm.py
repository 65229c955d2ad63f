"""twinloop calibrate ids and table, and what calibrate servos does for an arm"""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twinloop.app.board_options import PortOption, RobotOption, require_choice
from twinloop.app.calibrating import OutOption, announce, remind_to_name, rig_in_use
from twinloop.app.console import JsonFlag, notes, print_json, progress, results
from twinloop.app.options import RigOption, SeedOption, SetOption, parse_settings

if TYPE_CHECKING:
    from twinloop.calibration.arm.bench import ArmBench, WhichArm
    from twinloop.core.guidance import Operator

ArmOnOption = Annotated[str, typer.Option(metavar="device|emulator", help="Where the arm is.")]
LeaderFlag = Annotated[bool, typer.Option("--leader", help="The rig's leader arm.")]


def ids(
    joint: Annotated[str | None, typer.Option(help="This joint's servo alone.")] = None,
    robot: RobotOption = None,
    leader: LeaderFlag = False,
    port: PortOption = None,
    on: ArmOnOption = "device",
    settings: SetOption = None,
    rig: RigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Give each of an arm's servos its id, as you plug them in one at a time.

    Example: twinloop calibrate ids --port /dev/ttyACM0
    """
    from twinloop.calibration.arm.bench import WhichArm, open_arm_bench
    from twinloop.calibration.arm.ids import assign_ids

    which = WhichArm(on, robot, rig_in_use(rig, on, port), port, parse_settings(settings), leader)
    with open_arm_bench(which, history="numbered" if joint else "new") as bench:
        if joint is not None:
            require_choice("--joint", joint, bench.arm.joint_names)
        chosen = [each for each in bench.arm.joints if joint in (None, each.name)]
        with _operator(bench) as operator:
            before = assign_ids(bench, operator, chosen)
    if as_json:
        given = {each.name: {"id": each.servo_id, "was": before[each.name]} for each in chosen}
        print_json({"joints": given, "label": bench.label})
    else:
        results.print(f"Every servo answers to its own id ({bench.label}).", style="bold")


def arm_servos(
    which: "WhichArm", out: Path, imported: Path | None, seed: int, as_json: bool
) -> None:
    from rich.table import Table

    from twinloop.calibration.arm.bench import open_arm_bench
    from twinloop.calibration.arm.joints import measure_joints
    from twinloop.calibration.arm.pictures import joints_picture
    from twinloop.calibration.store import check_destination, save_calibration
    from twinloop.hardware.arm.lerobot import import_lerobot

    check_destination(out)
    arm, rig = which.read()
    if imported:
        calibration, label = import_lerobot(imported, arm), "imported"
    else:
        with open_arm_bench(which, seed) as bench, _operator(bench, seed) as operator:
            calibration, label = measure_joints(bench, operator), bench.label
    previous = save_calibration(out, calibration, joints_picture(arm, calibration, label))
    if not as_json:
        rows = Table("Joint", "Id", "Zero, ticks", "Stops, deg", box=None)
        for name, joint in calibration.joints.items():
            low, high = (round(math.degrees(angle)) for angle in joint.travel)
            rows.add_row(name, str(joint.id), f"{joint.zero:.0f}", f"{low} to {high}")
        results.print(f"Servos of the {arm.name} ({label})", style="bold")
        results.print(rows)
    about = announce(out, previous) | {"label": label}
    bus = rig and (rig.leader if which.leader else rig.bus)
    section, named = "leader" if which.leader else "bus", bus.servo_calibration if bus else None
    remind_to_name(out, section, named, which.rig, key="servo_calibration")
    if as_json:
        print_json(calibration.model_dump(include={"joints"}) | about)


def table(
    out: OutOption = Path("table.toml"),
    robot: RobotOption = None,
    on: ArmOnOption = "device",
    seed: SeedOption = 0,
    settings: SetOption = None,
    rig: RigOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Link the camera to an arm's base, and refine its joints' zeros.

    You hand it the cube, and it shows that to the camera in many poses.

    Example: twinloop calibrate table --out table.toml
    """
    from twinloop.calibration.arm.bench import WhichArm, open_arm_bench
    from twinloop.calibration.arm.pictures import table_picture
    from twinloop.calibration.arm.table import survey_table
    from twinloop.calibration.arm.table_tour import take_tour
    from twinloop.calibration.store import check_destination, save_calibration
    from twinloop.core.rig import DEFAULT_RIG

    check_destination(out)
    rig = rig or (DEFAULT_RIG if on == "device" else None)
    with ExitStack() as stack:
        which = WhichArm(on, robot, rig, settings=parse_settings(settings))
        bench = stack.enter_context(open_arm_bench(which, seed))
        servos, operator = bench.servos(), stack.enter_context(_operator(bench, seed))
        bar = progress()
        task = bar.add_task("Showing the cube to the camera")

        def show_progress(done: int, total: int) -> None:
            if not done:
                stack.enter_context(bar)
            bar.update(task, completed=done, total=total)

        tour = take_tour(bench, servos, operator, show_progress)
    survey = survey_table(bench.arm, servos, tour)
    file, quality = survey.file.model_copy(update={"emulated": bench.emulated}), survey.file.quality
    previous = save_calibration(out, file, table_picture(survey, bench.label))
    if not as_json and quality:
        trims = ", ".join(f"{name} {math.degrees(by):+.1f}" for name, by in file.trims.items())
        results.print(f"Table ({bench.label})", style="bold")
        results.print(f"  The cube was seen in {quality.poses} poses.")
        results.print(f"  The camera and the arm agree to {1000 * quality.miss:.1f} mm.")
        results.print(f"  Zeros moved, in degrees: {trims}")
    about = announce(out, previous) | {"label": bench.label}
    named = bench.rig.table.calibration if bench.rig and bench.rig.table else None
    remind_to_name(out, "table", named, rig)
    if as_json:
        print_json(file.model_dump(exclude={"format_version", "zeros"}) | about)


@contextmanager
def _operator(bench: "ArmBench", seed: int = 0) -> Iterator["Operator"]:
    if bench.world is None:
        from twinloop.app.terminal_operator import terminal_operator

        with terminal_operator() as operator:
            yield operator
    else:
        from twinloop.emulator.arm.user import ArmUser

        yield ArmUser(bench.world, seed, notes.print)
