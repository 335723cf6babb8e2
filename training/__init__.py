"""Draws eyes, and trains the two networks that ship in `fastiris.eye`. Not installed; see docs/segmentation.md."""
