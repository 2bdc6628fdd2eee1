"""The archive: the one part of the data folder that cannot be rebuilt."""
