"""The conveyor: each stage, memory under a short pick window, and the SO-100 on the emulator."""

from arm_transfer import endings
from measure import report
from seeds import EVALUATION_SEED, Study, in_words, seed_of, success, total

TASK = "panda/conveyor"
TARGETS = {1: 0.99, 2: 0.99, 3: 0.9}
WINDOW = {"stage": 3, "pick_window": 0.24}
MINDS = {
    "feed-forward": ("ppo", "blank"),
    "tracker": ("ppo", "predicted"),
    "recurrent": ("recurrent-ppo", "blank"),
}
UNITS, EPISODES_A_UNIT = range(1, 4), 4


def stages(study: Study) -> None:
    for stage, target in TARGETS.items():
        policies = study.trained(f"stage{stage}", TASK, {"stage": stage})
        results = [study.judged(TASK, policy, stage=stage) for policy in policies]
        report(f"Stage {stage}", in_words(results), f"{target:.0%}", success(results) >= target)
        other = [study.judged(TASK, p, stage=stage, engine="pybullet") for p in policies]
        print(f"       The same policies in PyBullet: {in_words(other)}")


def memory(study: Study) -> None:
    rates = {}
    for name, (algo, occlusion) in MINDS.items():
        settings = WINDOW | {"occlusion": occlusion}
        policies = study.trained(name, TASK, settings, algo=algo)
        results = [study.judged(TASK, policy, **WINDOW) for policy in policies]
        rates[name] = success(results)
        print(f"       Short window, {name}: {in_words(results)}")
    for name in ("tracker", "recurrent"):
        lead = rates[name] - rates["feed-forward"]
        report(f"{name} over feed-forward", f"{100 * lead:+.0f} points", "+10", lead >= 0.1)


def on_emulator(policy, unit: int, seed: int) -> dict:
    found = endings("so100/conveyor", policy, EPISODES_A_UNIT, seed, stage=3, unit=unit)
    return {"endings": dict(found)}


def so100(study: Study) -> None:
    policies = study.trained("so100-conveyor", "so100/conveyor")
    twin = [study.judged("so100/conveyor", policy, stage=3) for policy in policies]
    print(f"       SO-100, stage 3, twin: {in_words(twin)}")
    results = []
    for policy in policies:
        seed = seed_of(policy)
        units = [
            study.kept(
                f"{policy.name} emulated {unit}",
                lambda p=policy, u=unit, s=seed: on_emulator(p, u, EVALUATION_SEED + s + 10 * u),
            )
            for unit in UNITS
        ]
        results.append({"endings": total(units)})
    report("SO-100, stage 3, emulated", in_words(results), "85%", success(results) >= 0.85)


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (stages, memory, so100)}
    study = Study(__doc__, list(PARTS))
    for part in study.parts:
        PARTS[part](study)
