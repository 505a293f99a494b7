"""Scans from this computer's own radios, and where they go: a table or a server."""
