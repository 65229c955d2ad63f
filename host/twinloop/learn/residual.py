"""Until the entry that names this has moved."""

from twinloop.learn.families import residual as moved

train = moved.train_with_ppo
