"""The arm's tasks by name. Importing this must stay cheap."""

from twinloop.envs.entry import Entry

SCRIPTS = {"expert": "A scripted pick and place, steered by the camera."}
LEARNERS = {
    "ppo": "twinloop.learn.families.arm:train_with_ppo",
    "sac": "twinloop.learn.families.arm:train_with_sac",
    "dagger": "twinloop.learn.families.arm:train_with_dagger",
}


def _entry(name: str, task: str, summary: str, robot_minutes: float) -> Entry:
    return Entry(
        name=f"so100/{name}",
        summary=summary,
        setup="twinloop.envs.arm.setup:ArmSetup",
        implementation=f"twinloop.tasks.arm.tasks:{task}",
        learners=LEARNERS,
        robot_minutes=robot_minutes,
        policies=SCRIPTS,
    )


# In the order of the curriculum. The experience is each stage's own.
ENTRIES = (
    _entry("touch", "Touch", "Reach out and touch the cube.", 180),
    _entry("grasp", "Grasp", "Pick the cube up.", 650),
    _entry("pick-place", "PickPlace", "Pick the cube up and put it in the bin.", 900),
)
