"""Figures as tables, as plots, and as one page."""
