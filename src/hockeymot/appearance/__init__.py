"""What players look like: OSNet vectors for boxes, cached on disk."""
