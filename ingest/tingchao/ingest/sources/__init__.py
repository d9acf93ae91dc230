"""Live sources, and the schedule that polls them."""
