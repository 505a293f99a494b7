"""Crowdsourced fingerprint updating. See docs/fingerprint-updating.md."""
