"""Measuring the camera, the arena and the servos, and fitting the twin to them."""
