"""Rules, incidents, backtests and notifiers."""
