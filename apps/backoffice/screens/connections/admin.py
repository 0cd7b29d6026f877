"""What the screens of agents and language models share."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import capfirst

from apps.accounts.roles import Ability
from apps.backoffice.base import ModelAdmin
from apps.backoffice.pages import id_in
from apps.backoffice.screens.connections.form import ConnectionForm
from apps.backoffice.screens.connections.inputs import declared, field_for
from apps.backoffice.site import Request
from apps.connections.calls import as_text
from apps.connections.models import Connection
from apps.connections.probe import Probe
from apps.connections.secrets import Secrets
from apps.connections.transcript import Reply
from apps.core.text import clip
from apps.core.values import Value, digest


class ConnectionAdmin(ModelAdmin):
    view_ability = add_ability = change_ability = delete_ability = Ability.CONNECT
    secret_fields = (*Secrets.model_fields, "forget_secrets")
    change_form_template = "backoffice/connections/form.html"
    search_fields = ["name", "url", "model"]
    ordering = ["name"]
    form: Any

    def get_fields(self, request: Request, obj: Any = None) -> list[str]:
        return self.form.Meta.fields

    def formfield_for_dbfield(self, db_field: Any, request: Request, **kwargs: Any) -> Any:
        return db_field.formfield(**kwargs)  # plain widgets, like the declared settings beside them

    def describe(self, obj: Any) -> dict[str, object]:
        return super().describe(obj) | described(obj.access) | {"has secrets": obj.has_secrets}

    def fingerprint(self, obj: Any) -> str:
        return digest(super().fingerprint(obj), obj.sealed_secrets)

    def response_post_save_add(self, request: Request, obj: Any) -> Any:
        """Someone who follows Home's checklist goes back to its next step."""
        return redirect("admin:index") if "checklist" in request.GET else super().response_post_save_add(request, obj)

    @admin.display(description="URL", ordering="url")
    def address(self, connection: Connection) -> str:
        return clip(connection.url, 60)


def described(value: Value) -> dict[str, object]:
    """Declared settings as the form shows them."""
    return {
        shown.label: field_for(info, shown).prepare_value(setting)
        for name, info, shown in declared(type(value))
        if (setting := getattr(value, name)) != info.default
    }


def form_to_test(request: Request, kind: type[ConnectionForm]) -> ConnectionForm:
    """The form as it is typed now. It is never saved, so it needs no name, and its name may be taken."""
    saved = id_in(request.POST.get("_saved"))
    instance = get_object_or_404(kind._meta.model, pk=saved) if saved else None
    form = kind(request.POST, instance=instance)
    del form.fields["name"]
    form.instance.name = request.POST.get("name", "").strip() or "unnamed"
    return form


def show_probe(request: Request, probe: Probe | None, *typed: forms.BaseForm) -> HttpResponse:
    flaws = [
        f"{capfirst(form[name].label)}: {message}" if name in form.fields else message
        for form in typed
        for name, messages in form.errors.items()
        for message in messages
    ]
    extracted = list(extracted_from(probe.reply)) if probe and probe.reply else []
    return render(
        request, "backoffice/connections/probe.html", {"probe": probe, "flaws": flaws, "extracted": extracted}
    )


def extracted_from(reply: Reply) -> Iterator[tuple[str, str]]:
    yield from ((name, as_text(value)) for name, value in reply.fields.items())
    if reply.steps == []:
        yield "Tools and nodes", "None this time"
    for step in reply.steps or []:
        yield capfirst(step.kind), step.name + (f" {as_text(step.arguments)}" if step.arguments else "")
    yield from (("Context", passage) for passage in reply.context or [])
