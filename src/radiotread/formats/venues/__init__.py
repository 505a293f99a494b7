"""Floor plans, walkable areas, rooms and anchors."""
