"""Hand-made gaits and homing."""
