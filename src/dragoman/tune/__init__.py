"""Choosing feature weights."""
