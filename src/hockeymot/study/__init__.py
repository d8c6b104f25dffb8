"""Many runs, compared in a table and a plot; and the search for a tracker's settings."""
