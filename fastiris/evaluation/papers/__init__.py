"""The experiments of both papers: categories, the share of a gallery that a search visits, and fusion."""
