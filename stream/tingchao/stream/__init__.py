"""The batch step and the drivers that feed it."""
