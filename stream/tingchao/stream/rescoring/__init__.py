"""Brings stored live posts up to date. Replays stay as they were run."""

from tingchao.stream.rescoring.pace import Pace
from tingchao.stream.rescoring.reviser import Counts, Reviser
from tingchao.stream.rescoring.sweep import Report, Sweep

__all__ = ["Counts", "Pace", "Report", "Reviser", "Sweep"]
