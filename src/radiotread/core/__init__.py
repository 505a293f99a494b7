"""Data types, coordinate frames, errors and safe writing: what every other layer shares."""
