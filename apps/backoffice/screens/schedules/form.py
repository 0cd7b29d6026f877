"""A schedule's form: its times, the run dialog's sections, and the gate."""

from decimal import Decimal
from typing import Any

from django import forms
from django.db.models import Q

from apps.accounts.models import User
from apps.backoffice.screens.runs.spec_form import SpecForm, optional_id
from apps.backoffice.screens.schedules.timing import TimingForm
from apps.runs.models import Run
from apps.runs.spec import Gate, RunSpec
from apps.schedules.editing import save_schedule
from apps.schedules.models import Schedule

RECENT_RUNS = 50


class GateForm(forms.Form):
    min_pass_rate = forms.DecimalField(label="Minimum pass rate (%)", min_value=0, max_value=100)
    allow_unavailable = forms.BooleanField(label="Allow unavailable results", required=False)
    baseline = optional_id(
        "Baseline", "A drop from it that is unlikely to be chance misses the gate, as does a test gone missing."
    )
    any_regression = forms.BooleanField(label="Any regression from the baseline misses the gate", required=False)

    def __init__(self, data: Any, gate: Gate) -> None:
        super().__init__(data, initial=dict(gate) | {"min_pass_rate": f"{gate.min_pass_rate * 100:.10g}"})
        runs = Run.objects.conclusive().order_by("-pk")
        recent = list(runs.values_list("pk", flat=True)[:RECENT_RUNS])
        offered = runs.filter(Q(is_baseline=True) | Q(pk__in=[*recent, gate.baseline or 0]))
        named = [(run.pk, f"{run} ({run.created:%d %b %Y}, {run.counts.rate_text or 'unjudged'})") for run in offered]
        self.fields["baseline"].choices = [("", "None"), *named]  # type: ignore[attr-defined]

    def gate(self) -> Gate:
        share = float(self.cleaned_data["min_pass_rate"] / Decimal(100))
        return Gate(**self.cleaned_data | {"min_pass_rate": share})


class ScheduleForm(forms.ModelForm):
    start = RunSpec()  # of a new schedule

    name = forms.CharField(max_length=200)
    all_test_sets = forms.BooleanField(label="All test sets, also those that are added later", required=False)

    class Meta:
        model = Schedule
        fields = ["name", "all_test_sets"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        data, schedule = self.data if self.is_bound else None, self.instance
        spec = schedule.spec if schedule.pk else self.start
        self.timing = TimingForm(data, schedule.cron, schedule.time_zone)
        self.spec_form, self.gate = SpecForm(data, spec), GateForm(data, spec.gate)
        for section in self.spec_form.sections:
            if "label" in section.fields:
                section.fields["label"].help_text = "Empty: the schedule's name."

    def is_valid(self) -> bool:
        return all([super().is_valid(), self.timing.is_valid(), self.spec_form.is_valid(), self.gate.is_valid()])

    def store(self, user: User) -> None:
        schedule, timing = self.instance, self.timing.cleaned_data
        schedule.cron, schedule.time_zone = timing["cron"], timing["time_zone"]
        spec = self.spec_form.save(user).but(gate=self.gate.gate())
        schedule.spec = spec.but(test_sets=[]) if schedule.all_test_sets else spec
        save_schedule(schedule, user)
