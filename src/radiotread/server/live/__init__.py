"""Devices that are sending now: their tracks and zones, and the receivers and the broker that tell of them."""
