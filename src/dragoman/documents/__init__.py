"""Translates marked-up text into the same format. Only the words change."""
