"""Commands, settings and the wiring between the parts."""
