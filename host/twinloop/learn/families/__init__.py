"""Which method trains each family of tasks, and how it is tuned."""
