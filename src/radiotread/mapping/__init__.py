"""Making maps and keeping them fresh: `fit` and `update`."""
