"""The logs of apps that record a walk: timed scans, motion and waypoints."""
