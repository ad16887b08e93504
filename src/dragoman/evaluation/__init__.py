"""Scores of translations, and reports on them."""
