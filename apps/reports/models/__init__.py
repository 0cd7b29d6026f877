from apps.reports.models.sweeps import Sweep, SweepEntry

__all__ = ["Sweep", "SweepEntry"]
