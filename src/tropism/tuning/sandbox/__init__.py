"""Layer 2: searches in a simulator, and the thread that does slow work."""
