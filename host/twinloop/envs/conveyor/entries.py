"""The conveyor's tasks by name. Importing this must stay cheap."""

from twinloop.envs.entry import Entry

LEARNERS = {
    "ppo": "twinloop.learn.families.conveyor:train_with_ppo",
    "recurrent-ppo": "twinloop.learn.families.conveyor:train_with_memory",
}

PANDA = Entry(
    name="panda/conveyor",
    summary="Catch a cube from a belt: at one speed, at any, or after a tunnel.",
    setup="twinloop.envs.conveyor.panda:PandaConveyorSetup",
    implementation="twinloop.tasks.conveyor.task:Catch",
    learners=LEARNERS,
    robot_minutes=250,
)
SO100 = Entry(
    name="so100/conveyor",
    summary="Catch a cube from a belt that is driven over Modbus.",
    setup="twinloop.envs.conveyor.so100:ArmConveyorSetup",
    implementation="twinloop.tasks.conveyor.task:Catch",
    learners=LEARNERS,
    robot_minutes=500,
)
ENTRIES = (PANDA, SO100)
