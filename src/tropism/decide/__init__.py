"""Combinatorial decisions: what to improve next, and how to pack."""
