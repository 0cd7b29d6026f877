from apps.backoffice.screens.reports import folder, results, run  # noqa: F401
