"""Until the entry that names this has moved."""

from twinloop.learn.families import walker as moved

train = moved.train_with_ppo
