"""The Woods animat (Wilson, 1994), with a goal that changes from one food to another."""

from tropism.simulators.woods.animat import Learned, Lessons, learn_goals
from tropism.simulators.woods.maze import Maze, parse_maze, read_maze

__all__ = ["Learned", "Lessons", "Maze", "learn_goals", "parse_maze", "read_maze"]
