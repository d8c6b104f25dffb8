"""From footage to tracks: one pass over the pixels, kept on disk, and all that follows from it."""
