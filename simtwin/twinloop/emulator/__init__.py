"""Stand-ins for the board, its chips and the camera, under the unchanged device code."""
