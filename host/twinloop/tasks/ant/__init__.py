"""The ant's tasks and its adapter."""
