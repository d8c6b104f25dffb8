"""The `hockeymot` command: the only part that knows of Hydra and configs."""
