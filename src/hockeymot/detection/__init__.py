"""Finding the people on the ice in a picture."""
