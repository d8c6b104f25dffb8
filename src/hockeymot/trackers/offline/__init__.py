"""The tracker that sees the future: online passes both ways, relinked where they are unsure."""
