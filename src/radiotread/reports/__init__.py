"""Results for people to read: tables for any medium, and sections that make up an HTML page."""
