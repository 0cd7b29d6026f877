from apps.backoffice.screens.schedules import admin, alerts, deliveries, overview

__all__ = ["admin", "alerts", "deliveries", "overview"]
