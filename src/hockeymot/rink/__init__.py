"""The rink: its markings, and how pixels map onto it."""
