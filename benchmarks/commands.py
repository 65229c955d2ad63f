"""Processor time and memory of the commands and the Python calls, start-up included, at a usual
size and at ten times that. Nothing was tuned on this seed or unit.

python benchmarks/commands.py [WORD ...] runs the rows whose names hold one of the words.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import TWINLOOP, report

CALLS = shlex.join([sys.executable, str(Path(__file__).resolve().with_name("python_calls.py"))])
RUN, TRAIN = "twinloop run --seed 731", "twinloop train --seed 731 --workers 1"
EMULATED = "--on emulator --set unit=731"
WALKS = f"{RUN} ant/cross --policy reference-gait --episodes {{n}} --out walks"

# Name, what is counted, the usual count, the line that is timed, and those that make its input.
SIZED = [
    ("run, ant", "episodes", 100, f"{RUN} ant/goto --episodes {{n}} --out log"),
    ("run, arm", "episodes", 30, f"{RUN} so100/pick-place --episodes {{n}}"),
    ("run, Panda", "episodes", 100, f"{RUN} panda/grasp --episodes {{n}}"),
    ("run, conveyor", "episodes", 100, f"{RUN} panda/conveyor --set stage=3 --episodes {{n}}"),
    ("run, drone", "episodes", 1000, f"{RUN} drone3d/goto --episodes {{n}}"),
    ("run, emulated ant", "episodes", 3, f"{RUN} ant/goto {EMULATED} --episodes {{n}}"),
    ("run, emulated arm", "episodes", 2, f"{RUN} so100/pick-place {EMULATED} --episodes {{n}}"),
    ("run --video", "episodes", 5, f"{RUN} ant/goto --episodes {{n}} --video walk.mp4"),
    ("train, ant", "robot-minutes", 20, f"{TRAIN} ant/goto --robot-minutes {{n}} --out run"),
    ("report", "episodes", 100, "twinloop report walks", WALKS),
    ("export, CSV", "episodes", 100, "twinloop export walks --out steps.csv", WALKS),
    (
        "track",
        "frames",
        300,
        "twinloop track walk.avi --camera camera.npz --arena 0.574x0.479 --marker-height 0.1",
        f"{CALLS} film {{n}}",
    ),
    ("gymnasium.make", "steps", 2000, f"{CALLS} single {{n}}"),
    ("gymnasium.make_vec", "robots, 100 steps", 32, f"{CALLS} batch {{n}}"),
    ("read_log", "episodes", 100, f"{CALLS} read {{n}}", WALKS),
]
FIXED = [
    "twinloop list",
    "twinloop init",
    "twinloop export ant/goto --out goto.onnx",
    f"twinloop doctor {EMULATED}",
    "twinloop calibrate printables",
    f"twinloop calibrate camera {EMULATED}",
    f"twinloop calibrate arena {EMULATED}",
    "twinloop cad --out ant",
]


def cost(line: str, *makers: str, n: int = 0) -> tuple[float, float]:
    """Seconds and megabytes of the line, in an empty folder, after those that make its input."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        for each in (*makers, line):
            program, *words = shlex.split(each.format(n=n))
            words = [TWINLOOP if program == "twinloop" else program, *words]
            child = subprocess.Popen(words, cwd=folder, stdout=output, stderr=output)
            _, status, used = os.wait4(child.pid, 0)
            if status:
                output.seek(0)
                sys.exit(f"{each} failed:\n{output.read().decode()}")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def wanted(name: str) -> bool:
    return any(word in name for word in sys.argv[1:] or [""])


if __name__ == "__main__":
    # The emulator's first run on a machine also compiles the firmware.
    cost(f"twinloop doctor {EMULATED}")
    for name, counted, usual, *lines in SIZED:
        if wanted(name):
            (short, small), (long, large) = (cost(*lines, n=n) for n in (usual, 10 * usual))
            figure = f"{short:.1f} s and {long:.1f} s; {small:.0f} MB and {large:.0f} MB"
            met = long <= 10 * short and large <= 10 * small
            report(f"{name}, {usual} and {10 * usual} {counted}", figure, "10x at most", met)
    for line in filter(wanted, FIXED):
        print("       {}: {:.1f} s; {:.0f} MB".format(line, *cost(line)), flush=True)
