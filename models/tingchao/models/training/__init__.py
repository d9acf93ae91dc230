"""Fitting, exporting and scoring models. Most of it needs the `torch` extra."""
