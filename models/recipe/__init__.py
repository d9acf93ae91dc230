"""How the shipped model is made. Run `python -m recipe DATA WORK`."""
