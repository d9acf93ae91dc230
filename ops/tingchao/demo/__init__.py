"""An invented town, whose posts go through the real models."""
