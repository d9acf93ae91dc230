"""Where posts, results and shared state are kept."""
