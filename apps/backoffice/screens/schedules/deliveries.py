"""The delivery log."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from apps.accounts.roles import Ability
from apps.backoffice.pages import go_back, operation, page, render
from apps.backoffice.paging import page_of
from apps.backoffice.site import Request
from apps.backoffice.templatetags.ui import badge
from apps.schedules.delivering import send_again
from apps.schedules.models import Alert, Delivery

Status = Delivery.Status
LOOKS = {Status.WAITING: ("blue", "schedule"), Status.SENT: ("green", ""), Status.FAILED: ("red", "")}


def status_badge(status: str) -> str:
    return badge(Status(status).label, *LOOKS[Status(status)])


def log_of(alert: Alert | None) -> str:
    return reverse("admin:alert_deliveries", args=[alert.pk]) if alert else reverse("admin:deliveries")


@page("alerts/log/", "deliveries", Ability.SCHEDULE)
@page("alerts/<int:pk>/log/", "alert_deliveries", Ability.SCHEDULE)
def log(request: Request, pk: int | None = None) -> HttpResponse:
    rows, crumbs = (
        Delivery.objects.select_related("job").order_by("-pk"),
        [("Alerts", reverse("admin:schedules_alert_changelist"))],
    )
    if pk is not None:
        alert = get_object_or_404(Alert, pk=pk)
        rows = rows.filter(alert=alert)
        crumbs.append((alert.name, reverse("admin:schedules_alert_change", args=[pk])))
    shown = page_of(request, rows)
    return render(
        request,
        "backoffice/schedules/deliveries.html",
        "Delivery log",
        crumbs=crumbs,
        deliveries=shown,
        rows=[(delivery, status_badge(delivery.status)) for delivery in shown],
        is_sending=any(delivery.is_on_its_way for delivery in shown),
    )


@operation("alerts/log/<int:pk>/again/", "delivery_again", Ability.SCHEDULE)
def again(request: Request, pk: int) -> HttpResponse:
    send_again(get_object_or_404(Delivery, pk=pk))
    return go_back(request)
