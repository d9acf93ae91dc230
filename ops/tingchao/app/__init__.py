"""Settings, wiring, the supervisor, and the use cases that the command line and HTTP share."""
