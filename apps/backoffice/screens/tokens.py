"""API tokens. Everyone makes their own, and those who manage people see them all."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from apps.api.models import Token
from apps.api.tokens import make_token, may_revoke, revoke_token, visible_tokens
from apps.backoffice.pages import Button, page, refusals_on, render
from apps.backoffice.paging import page_of
from apps.backoffice.site import Menu, Request

TITLE = "API tokens"


class TokenForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="What will use it, such as the checkout team's pipeline.")
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(7, "In 7 days"), (30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), (0, "Never")],
        coerce=int,
        initial=90,
    )


@page("api-tokens/", "tokens", None, Menu(TITLE, "key", 170))
def token_list(request: Request) -> HttpResponse:
    listed = page_of(request, visible_tokens(request.user).order_by("revoked", "-pk"))
    buttons = [
        Button("API reference", reverse("api:docs"), "menu_book"),
        Button("Make a token", reverse("admin:token_new"), "add", primary=True),
    ]
    rows = [(token, may_revoke(request.user, token)) for token in listed]
    return render(request, "backoffice/tokens/list.html", TITLE, page=listed, rows=rows, buttons=buttons)


@page("api-tokens/new/", "token_new", None)
def new_token(request: Request) -> HttpResponse:
    form, crumbs = TokenForm(request.POST if request.method == "POST" else None), [(TITLE, reverse("admin:tokens"))]
    if form.is_valid():
        with refusals_on(form):
            # Not after a redirect, which would need the secret to be kept in the session.
            secret, name = make_token(request.user, **form.cleaned_data), form.cleaned_data["name"]
            return render(
                request, "backoffice/tokens/made.html", name, crumbs=crumbs, secret=secret, server=settings.PUBLIC_URL
            )
    note = "A program that has the token can do exactly what your roles allow, in your name."
    return render(request, "backoffice/form_page.html", "Make a token", form=form, note=note, crumbs=crumbs)


@page("api-tokens/<int:pk>/revoke/", "token_revoke", None)
def revoke(request: Request, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=pk)
    if not may_revoke(request.user, token):
        raise PermissionDenied
    if request.method == "POST":
        revoke_token(token, request.user)
        messages.success(request, f"“{token}” was revoked.")
        return redirect("admin:tokens")
    note = f"Whatever uses “{token}” stops working at once, and this cannot be undone."
    crumbs = [(TITLE, reverse("admin:tokens"))]
    return render(
        request, "backoffice/form_page.html", "Revoke", form=forms.Form(), note=note, crumbs=crumbs, danger=True
    )
