"""Building the measurement model from samples whose places are believed."""
