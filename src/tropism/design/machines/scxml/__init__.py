"""SCXML charts, run by the algorithm of the W3C recommendation on a virtual clock."""

from tropism.design.machines.scxml.chart import Chart, read_chart
from tropism.design.machines.scxml.effort import Effort
from tropism.design.machines.scxml.session import Session

__all__ = ["Chart", "Effort", "Session", "read_chart"]
