"""What to try: an upper confidence bound, within a budget of bad steps."""
