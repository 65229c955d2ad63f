"""Until the entry that names this has moved."""

from twinloop.learn.families import conveyor as moved

train = moved.train_with_ppo
train_with_memory = moved.train_with_memory
