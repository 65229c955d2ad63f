"""Until the entry that names this has moved."""

from twinloop.learn.families import arm as moved

train = moved.train_with_sac
# Temporary.
