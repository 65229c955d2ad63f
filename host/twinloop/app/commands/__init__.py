"""One module for each command. Heavy imports wait inside the command, for a quick start."""
