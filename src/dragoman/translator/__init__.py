"""A loaded model: raw text in, finished text out."""
