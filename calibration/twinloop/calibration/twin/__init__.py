"""Fitting the twin to one robot, from what its camera and its IMU saw."""
