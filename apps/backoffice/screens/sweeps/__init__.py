from apps.backoffice.screens.sweeps import pages

__all__ = ["pages"]
