"""Datasets: each one loads a split as a list of clips."""
