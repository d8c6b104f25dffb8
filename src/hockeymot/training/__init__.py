"""Training: datasets, recipes and the loop."""
