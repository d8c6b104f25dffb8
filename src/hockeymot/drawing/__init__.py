"""Pictures for people to look at: the annotated video and the heat maps."""
