"""What a server keeps, in SQLite or PostgreSQL. Each function is one transaction, and is on disk when it returns."""
