"""Trains the fact checker's shipped parts: `python -m recipe.factcheck DATA WORK`, from `models/`."""
