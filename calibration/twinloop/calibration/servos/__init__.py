"""Calibrating the servos: a guided pass by eye, then an automatic one by camera and IMU."""
