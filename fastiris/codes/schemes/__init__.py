"""One file a scheme: its encoder, its score, and the bits that its quick tests use."""
