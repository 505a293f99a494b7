"""Going through what the caller gave: which reader each file needs, and joining what they hold, whole or in batches."""
