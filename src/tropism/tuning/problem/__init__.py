"""What is tuned and why: knobs, situations, metrics, the goal, and what has been measured."""
