"""What players look like: their kits' colours, and vectors that tell them apart."""
