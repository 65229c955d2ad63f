"""The corner markers' layout, the camera's pose and the height of the robot's marker."""
