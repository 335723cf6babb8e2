"""The inspector's drawings: live eyes, the same eyes in printed lenses, and pictures of them on paper and screens."""
