"""The searches, over a snapshot of the store."""
