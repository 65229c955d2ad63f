"""Camera frames to poses."""
