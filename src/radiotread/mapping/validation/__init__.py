"""What held-out samples say of a model: its weights, and how far it can be believed."""
