"""Keeps a running system tuned to its situation and to a goal that can change at any time."""
