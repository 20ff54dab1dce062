"""The name under which check files written for the first release import their context."""

from pipeline.smoke.context import CheckContext as Site

__all__ = ["Site"]
