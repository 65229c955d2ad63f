"""Until the entry that names this has moved."""

from twinloop.learn.on_robot import training as moved

train = moved.train
# Temporary.
