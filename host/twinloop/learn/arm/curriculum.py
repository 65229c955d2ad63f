"""Until the entry that names this has moved."""

from twinloop.learn.families import arm as moved

train_with_ppo = moved.train_with_ppo
# Temporary.
