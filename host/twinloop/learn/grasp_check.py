"""Until the entry that names this has moved."""

from twinloop.learn.families import grasp_check as moved

train = moved.train
