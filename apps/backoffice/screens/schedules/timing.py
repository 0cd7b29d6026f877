"""The part of a schedule's form that says when: nightly, weekly or cron."""

import re
from calendar import day_name
from datetime import datetime, time
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django import forms
from django.conf import settings
from django.utils import timezone

from apps.backoffice.pages import refusals_on
from apps.schedules.clock import next_slots

SIMPLE = re.compile(r"([0-5]?[0-9]) ([01]?[0-9]|2[0-3]) \* \* ([*1-7])")


@cache
def _zones() -> list[tuple[str, str]]:
    names = available_timezones() - {"localtime", "Factory"}
    return [(name, name.replace("_", " ")) for name in sorted(names)]


def on_the_clock(slot: datetime, time_zone: str) -> str:
    local = slot.astimezone(ZoneInfo(time_zone))
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M %Z}"


def next_times(cron: str, time_zone: str) -> list[str]:
    return [on_the_clock(slot, time_zone) for slot in next_slots(cron, time_zone, timezone.now(), 5)]


class TimingForm(forms.Form):
    """Once it is valid, `cron` is filled in whichever way the times were given."""

    repeat = forms.ChoiceField(choices=[("nightly", "Nightly"), ("weekly", "Weekly"), ("cron", "By a cron expression")])
    weekday = forms.ChoiceField(label="On", choices=list(enumerate(day_name, 1)), required=False)
    at = forms.TimeField(required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    cron = forms.CharField(
        label="Cron expression",
        required=False,
        max_length=200,
        help_text="Minute, hour, day, month and weekday, like 30 6 * * MON-FRI.",
    )
    time_zone = forms.ChoiceField(choices=_zones)

    def __init__(self, data: Any, cron: str = "", time_zone: str = "") -> None:
        cron = cron or "0 2 * * *"
        initial = {"repeat": "cron", "at": time(2), "cron": cron, "time_zone": time_zone or settings.TIME_ZONE}
        if simple := SIMPLE.fullmatch(cron):
            minute, hour, day = simple.groups()
            repeat = "nightly" if day == "*" else "weekly"
            initial |= {"repeat": repeat, "weekday": day, "at": time(int(hour), int(minute))}
        super().__init__(data, initial=initial)

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors:
            return
        if given["repeat"] != "cron":
            if not (at := given["at"]):
                raise forms.ValidationError({"at": "Give a time of day."})
            day = (given["weekday"] or "1") if given["repeat"] == "weekly" else "*"
            given["cron"] = f"{at.minute} {at.hour} * * {day}"
        given["cron"] = " ".join(given["cron"].split())
        with refusals_on(self):
            self.next_times = next_times(given["cron"], given["time_zone"])
