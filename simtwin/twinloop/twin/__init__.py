"""The digital twin: physics engines, and models of servos and sensors."""
