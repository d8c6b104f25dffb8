"""The finished tracks of an input, and what is made of them."""
