"""The parts of speed.py, each a module with a `run`, and what they share."""
