from apps.backoffice.screens.runs import controls, dialog, folders, listing

__all__ = ["controls", "dialog", "folders", "listing"]
