"""The planner-guided tasks by name. Importing this must stay cheap."""

from twinloop.envs.entry import Entry

SCRIPTS = {
    "planner": "Follows a plan that was made before the cube was moved.",
    "replanner": "Plans the grasp again from the cube's observed pose.",
}
LEARNERS = {
    "ppo": "twinloop.learn.families.residual:train_with_ppo",
    "grasp-check": "twinloop.learn.families.grasp_check:train",
}


def _entry(name: str, setup: str, task: str, summary: str, minutes: float = 450) -> Entry:
    return Entry(
        name=name,
        summary=summary,
        setup=f"twinloop.envs.residual.{setup}",
        implementation=f"twinloop.tasks.residual.tasks:{task}",
        learners=LEARNERS,
        robot_minutes=minutes,
        policies=SCRIPTS,
    )


_PANDA = "panda:GuidedPandaSetup"
GRASP = _entry("panda/grasp", _PANDA, "Grasp", "Lift a cube that is not where the plan has it.")
PICK_PLACE = _entry("panda/pick-place", _PANDA, "PickPlace", "The same, then put the cube down.")
SO100 = _entry(
    "so100/guided-grasp",
    "so100:GuidedArmSetup",
    "Grasp",
    "Lift a cube that a plan would miss.",
    300,
)
ENTRIES = (GRASP, PICK_PLACE, SO100)
