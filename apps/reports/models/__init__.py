from apps.reports.models.calibrations import Calibration
from apps.reports.models.sweeps import Sweep, SweepEntry

__all__ = ["Calibration", "Sweep", "SweepEntry"]
