from apps.backoffice.screens.results import goldens, keeping, reading

__all__ = ["goldens", "keeping", "reading"]
