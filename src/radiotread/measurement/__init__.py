"""How likely a scan is at each place or in each room. docs/method.md derives the model."""
