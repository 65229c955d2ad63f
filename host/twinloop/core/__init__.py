"""The seams, and the files that users keep."""
