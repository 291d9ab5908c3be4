"""The worlds of the goal-change paper: a mobile ad-hoc network and the Woods animat."""
