"""What may run, and where. Everything here is decided from measurements, and never by a model."""

from tropism.tuning.guardrails.options import Guard
from tropism.tuning.guardrails.roles import Assignment, Caller, Guardrails

__all__ = ["Assignment", "Caller", "Guard", "Guardrails"]
