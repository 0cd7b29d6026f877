"""The list of alerts, and their form."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.html import format_html

from apps.accounts.roles import Ability
from apps.backoffice.base import ModelAdmin
from apps.backoffice.pages import Button, operation
from apps.backoffice.screens.schedules.alert_form import AlertForm
from apps.backoffice.screens.schedules.deliveries import log_of, status_badge
from apps.backoffice.site import Menu, Request, site
from apps.backoffice.templatetags.ui import badge
from apps.schedules.delivering import reachable_experts, send_test
from apps.schedules.mail import NOT_SET_UP
from apps.schedules.models import Alert, Delivery


@admin.register(Alert, site=site)
class AlertAdmin(ModelAdmin):
    view_ability = add_ability = change_ability = delete_ability = Ability.SCHEDULE
    menu = Menu("Alerts", "notifications", 160)
    empty_text = "Add one to hear by email, Slack, Teams or webhook when a scheduled run breaks, and when it recovers."
    delete_note = "What it sent stays in the delivery log. What is still waiting is not sent."
    secret_fields = ("url", "signing_secret")
    change_form_template = "backoffice/schedules/alert.html"
    change_list_template = "backoffice/schedules/alerts.html"

    form = AlertForm
    list_display = ["name", "send_by", "sent_for", "state", "last_delivery"]
    search_fields = ["name", "recipients"]

    def get_queryset(self, request: Request) -> QuerySet[Alert]:
        last = Delivery.objects.filter(alert=OuterRef("pk")).order_by("-pk").values("status")[:1]
        return super().get_queryset(request).annotate(last_status=Subquery(last))

    def formfield_for_dbfield(self, db_field: Any, request: Request, **kwargs: Any) -> Any:
        return db_field.formfield(**{"widget": forms.CheckboxSelectMultiple} if db_field.many_to_many else {})

    def send_by(self, alert: Alert) -> str:
        people = [*alert.recipients.split(), *["business experts"] * alert.to_experts]
        return format_html('{}<div class="ui-muted ui-clamp">{}</div>', alert.get_channel_display(), ", ".join(people))

    def sent_for(self, alert: Alert) -> str:
        return ", ".join(event.label for event in alert.events) or "Rubric awaits approval"

    def state(self, alert: Alert) -> str:
        if alert.enabled and alert.channel == Alert.Channel.EMAIL and not settings.EMAIL_HOST:
            return badge("Cannot send", "yellow")
        return badge("On", "green") if alert.enabled else badge("Off")

    def last_delivery(self, alert: Any) -> str:
        if not alert.last_status:
            return "None yet"
        return format_html('<a href="{}">{}</a>', log_of(alert), status_badge(alert.last_status))

    def buttons(self, request: Request, obj: Any = None) -> list[Button]:
        test = [Button("Send a test", reverse("admin:alert_test", args=[obj.pk]), "send", post=True)] if obj else []
        return [*test, Button("Delivery log", log_of(obj), "outbox"), *super().buttons(request, obj)]

    def describe(self, alert: Alert) -> dict[str, object]:
        return super().describe(alert) | {"schedules": ", ".join(map(str, alert.schedules.all()))}

    def construct_change_message(self, request: Request, form: Any, *args: Any) -> Any:
        """The form suggests a signing secret to every alert, and only one kind keeps it."""
        given, channel = super().construct_change_message(request, form, *args), form.instance.channel
        if channel != Alert.Channel.JSON:
            given.pop("signing secret", None)
        return {} if channel == Alert.Channel.EMAIL else given

    def changelist_view(self, request: Request, extra_context: Any = None) -> Any:
        return super().changelist_view(request, _about_mail())

    def render_change_form(self, request: Request, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        context |= _about_mail() | {"experts": reachable_experts()}
        return super().render_change_form(request, context, *args, **kwargs)


def _about_mail() -> dict[str, str]:
    return {"mail_problem": "" if settings.EMAIL_HOST else NOT_SET_UP}


@operation("alerts/<int:pk>/test/", "alert_test", Ability.SCHEDULE)
def test(request: Request, pk: int) -> HttpResponse:
    alert = get_object_or_404(Alert, pk=pk)
    send_test(alert, request.user)
    return redirect(log_of(alert))
