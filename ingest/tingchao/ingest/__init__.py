"""Turns export files and live sources into posts."""
