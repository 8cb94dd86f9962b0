"""The inputs and commands of the target SCALE."""
