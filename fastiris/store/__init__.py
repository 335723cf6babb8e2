"""Rows on disk. Nothing else speaks SQL or knows the files of a gallery."""
