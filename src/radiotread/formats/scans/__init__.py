"""From tables, records and other systems' dumps to scans."""
