from apps.backoffice.screens.rubrics import deciding, editing, reading

__all__ = ["deciding", "editing", "reading"]
