"""From text, workbooks and frames to a table, and what its columns and cells mean."""
