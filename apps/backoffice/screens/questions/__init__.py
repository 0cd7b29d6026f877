from apps.backoffice.screens.questions import admin  # noqa: F401
