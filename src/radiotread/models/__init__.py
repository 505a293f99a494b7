"""What a map stores for each method, and how a scan is looked up in it."""
