"""Published methods, which plug in by name as any outside method would."""
