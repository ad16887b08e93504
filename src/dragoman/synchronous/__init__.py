"""Learns grammars with gaps, hierarchical and string-to-tree, from aligned pairs."""
