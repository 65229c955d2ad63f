"""The shipped policies and the gaits, in the twin and on five emulated units."""

import numpy as np
from evaluation import TWIN_EPISODES, UNITS, in_twin, on_emulator
from measure import report

REAL_GAIT_SPEED, EPISODES_EACH = 0.148, 20
RUNS = [
    ("ant/sprint", "reference-gait"),
    ("ant/sprint", "gait"),
    *((f"ant/{task}", "shipped") for task in ("sprint", "cross", "goto", "turn")),
]

if __name__ == "__main__":
    print(f"{TWIN_EPISODES} episodes in each twin, and {len(UNITS) * EPISODES_EACH} emulated")
    found = {}
    for task, policy in RUNS:
        found[task, policy] = figures = {
            "pybullet": in_twin(task, policy),
            "mujoco": in_twin(task, policy, "mujoco"),
            "emulated": on_emulator(task, policy, EPISODES_EACH),
        }
        print(task, policy, *(f"\n  {k:9}{v}" for k, v in figures.items()), flush=True)

    gait, sprint = found["ant/sprint", "reference-gait"], found["ant/sprint", "shipped"]
    for place, figures in gait.items():
        share = figures.speed / REAL_GAIT_SPEED
        what = f"reference gait, {place}"
        report(what, f"{share:.2f} of the real speed", "0.8 to 1.2", abs(share - 1) <= 0.2)
    fast, slow, own = sprint["emulated"], gait["emulated"], sprint["pybullet"].speed
    by_unit = np.divide(fast.unit_speeds, slow.unit_speeds).round(2)
    figure = f"{fast.speed / slow.speed:.2f}x, by unit {by_unit}"
    report("sprint over the reference gait", figure, "2x", fast.speed >= 2 * slow.speed)
    figure = f"{fast.speed / own:.2f}x, by unit {np.divide(fast.unit_speeds, own).round(2)}"
    report("sprint over its speed in the twin", figure, "0.85x", fast.speed >= 0.85 * own)
    crossed = found["ant/cross", "shipped"]["emulated"].success
    report("crossings", f"{crossed:.0%}", "95%", crossed >= 0.95)
