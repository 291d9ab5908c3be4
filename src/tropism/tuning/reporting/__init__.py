"""A tuner as people read it: its status, its charts, and its history as a table."""
