from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import password_validation, update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters
from unfold.widgets import UnfoldAdminPasswordToggleWidget

from apps.accounts import audit, people
from apps.accounts.models import User
from apps.accounts.roles import Ability
from apps.backoffice.base import ModelAdmin
from apps.backoffice.pages import page, render
from apps.backoffice.site import Menu, Request, site
from apps.backoffice.templatetags.ui import badge

ROLES = {
    "is_administrator": "Administrator",
    "is_expert": "Business expert",
    "is_stakeholder": "Stakeholder",
    "is_superuser": "Superuser",
}
PASSWORD_RULES = "At least 8 characters, and neither a common password nor like the user name."


class PersonForm(forms.ModelForm):
    new_password = forms.CharField(
        label="Password", strip=False, widget=UnfoldAdminPasswordToggleWidget({"autocomplete": "new-password"})
    )

    class Meta:
        help_texts = {
            "username": "What they log in with. It cannot be changed later.",
            "is_active": "Switch off an account that is no longer needed. Its history stays.",
            "is_superuser": "Can do everything, including approving their own rubrics and replacing passwords.",
        }
        labels = {"is_superuser": "Superuser"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        password = self.fields["new_password"]
        password.required = not self.instance.pk
        lead = (
            "Tell it to them; they can change it." if password.required else "Leave it empty to keep the present one."
        )
        password.help_text = f"{lead} {PASSWORD_RULES}"

    def clean_username(self) -> str:
        name = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=name).exists():
            raise forms.ValidationError("Someone already has this user name. Choose another.")
        return name

    def clean_new_password(self) -> str:
        if password := self.cleaned_data["new_password"]:
            name = self.cleaned_data.get("username", self.instance.username)
            password_validation.validate_password(password, User(username=name))
        return password

    def clean(self) -> None:
        super().clean()
        if not self.instance.pk and not any(self.cleaned_data.get(role) for role in ROLES):
            raise forms.ValidationError("Give them at least one role, or they will see nothing.")


class RoleFilter(admin.SimpleListFilter):
    title = parameter_name = "role"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        return list(ROLES.items())

    def queryset(self, request: Any, queryset: QuerySet[User]) -> QuerySet[User]:
        role = self.value() or ""
        return queryset.filter(**{role: True}) if role in ROLES else queryset


@admin.register(User, site=site)
class PersonAdmin(ModelAdmin):
    view_ability = add_ability = change_ability = Ability.MANAGE_PEOPLE
    menu = Menu("People", "group", 180)
    secret_fields = ("password", "new_password")

    form = PersonForm
    list_display = ["username", "name", "roles", "account", "last_login"]
    list_filter = [RoleFilter, "is_active"]
    search_fields = ["username", "first_name", "last_name", "email"]
    ordering = ["username"]

    def has_change_permission(self, request: Request, obj: Any = None) -> bool:
        return people.may_change(request.user, obj or User())

    def get_fieldsets(self, request: Request, obj: Any = None) -> list[Any]:
        password = ["new_password"] if people.may_set_password(request.user, obj or User()) else []
        roles = [role for role in ROLES if role != "is_superuser" or request.user.is_superuser]
        account = ["username", *password, "first_name", "last_name", "email", *(["is_active"] if obj else [])]
        return [(None, {"fields": account}), ("Roles", {"fields": roles})]

    def get_readonly_fields(self, request: Request, obj: Any = None) -> list[str]:
        return ["username"] if obj else []

    def describe(self, obj: User) -> dict[str, object]:
        return {"name": obj.get_full_name(), "email": obj.email, "roles": self.roles(obj), "active": obj.is_active}

    def save_model(self, request: Request, obj: Any, form: Any, change: Any) -> None:
        people.save_person(request.user, obj, form.cleaned_data["new_password"])

    def response_change(self, request: Request, obj: Any) -> Any:
        request.user.refresh_from_db()
        if request.user.can(Ability.MANAGE_PEOPLE):
            return super().response_change(request, obj)
        return redirect("admin:index")  # they gave up their own role

    def name(self, person: User) -> str:
        return person.get_full_name()

    def roles(self, person: User) -> str:
        return ", ".join(label for role, label in ROLES.items() if getattr(person, role))

    @admin.display(ordering="is_active")
    def account(self, person: User) -> str:
        return badge("Active", "green") if person.is_active else badge("Switched off")


@page("password/", "password_change", None)
@sensitive_post_parameters()
def change_own_password(request: Request) -> HttpResponse:
    form = PasswordChangeForm(request.user, request.POST or None)
    form.fields["new_password1"].help_text = PASSWORD_RULES
    if not form.is_valid():
        return render(request, "backoffice/form_page.html", "Change password", form=form)
    update_session_auth_hash(request, form.save())
    audit.record(request.user, "changed their password", request.user)
    messages.success(request, "Your password was changed. You were logged out everywhere else.")
    return redirect("admin:index")
