"""An alert's form. A webhook's URL and signing secret go in, and never come out again."""

from typing import Any

from django import forms
from django.core.validators import validate_email

from apps.core.errors import InputError
from apps.schedules.mail import addresses_in
from apps.schedules.models import Alert
from apps.schedules.webhook_secrets import Webhook, new_signing_secret, set_webhook, stored_webhook

Channel = Alert.Channel
MAX_RECIPIENTS = 100
EVENTS = ["on_gate", "on_regression", "on_failure", "on_recovery", "on_rubric"]


def _secret(label: str, help_text: str) -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "off", "spellcheck": "false"})
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=2000, widget=widget)


class AlertForm(forms.ModelForm):
    url = _secret("Webhook URL", "It is stored encrypted, and never shown again.")
    signing_secret = _secret("Signing secret", "Copy it to the receiver now, or paste your own. It is not shown again.")

    class Meta:
        model = Alert
        fields = ["name", "channel", "recipients", "to_experts", *EVENTS]
        fields += ["all_schedules", "schedules", "with_quotes", "enabled"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        is_saved = bool(self.instance.sealed_secrets)
        is_signed = is_saved and self.instance.channel == Channel.JSON
        for name in ["url"] * is_saved + ["signing_secret"] * is_signed:
            self.fields[name].help_text = "One is saved. Leave this empty to keep it."
        if not is_signed and not self.is_bound:
            self.initial["signing_secret"] = new_signing_secret()

    def event_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in EVENTS]

    def clean(self) -> None:
        super().clean()
        given = self.cleaned_data
        if self.errors:
            return
        if given["channel"] == Channel.EMAIL:
            self._clean_email()
        else:
            self._clean_webhook()
        if not any(given.get(name) for name in [*EVENTS, "to_experts"]):
            self.add_error(None, "Choose at least one thing to send an alert for.")
        if not given["all_schedules"] and not given["schedules"] and any(given[name] for name in EVENTS[:-1]):
            self.add_error("schedules", "Choose at least one schedule, or all of them.")

    def _clean_email(self) -> None:
        addresses, self.instance.sealed_secrets = addresses_in(self.cleaned_data["recipients"]), ""
        self.cleaned_data["recipients"] = "\n".join(addresses)
        if not (1 - self.cleaned_data["to_experts"]) <= len(addresses) <= MAX_RECIPIENTS:
            raise forms.ValidationError({"recipients": f"Give from 1 to {MAX_RECIPIENTS} email addresses."})
        for address in addresses:
            try:
                validate_email(address)
            except forms.ValidationError:
                raise forms.ValidationError({"recipients": f"“{address}” is not an email address."}) from None

    def _clean_webhook(self) -> None:
        given, alert = self.cleaned_data, self.instance
        given |= {"recipients": "", "to_experts": False}
        try:
            kept = self._kept()
            if not (url := given["url"] or kept.url):
                raise InputError("Give the webhook's URL.")
            alert.channel = given["channel"]
            set_webhook(alert, url, given["signing_secret"] or kept.signing_secret)
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def _kept(self) -> Webhook:
        """What is saved, unless all of it is replaced or was for another service."""
        given, alert = self.cleaned_data, self.instance
        replaced = given["url"] and (given["signing_secret"] or given["channel"] != Channel.JSON)
        return Webhook() if replaced or given["channel"] != alert.channel else stored_webhook(alert)
