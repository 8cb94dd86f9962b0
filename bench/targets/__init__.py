"""A function for each target, which measures it and yields its results."""
