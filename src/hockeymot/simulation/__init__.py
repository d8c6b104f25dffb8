"""A simulated broadcast with every cue labelled."""
