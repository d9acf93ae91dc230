"""Teaching, on a store: examples, the heads fitted to them, and who is asked for more."""
