"""Layer 1: learners, which pick a setting for a situation from what was measured."""
