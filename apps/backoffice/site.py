"""The admin site. Each module of `screens` adds its own models, pages and sidebar item to it."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_safe
from unfold.sites import UnfoldAdminSite

from apps.accounts.models import User
from apps.accounts.roles import Ability
from apps.backoffice import screens
from apps.backoffice.login import LoginForm

SETTINGS = 100


class Request(HttpRequest):
    """The type of a request that has got past the login."""

    user: User


def allowed(request: Request, ability: Ability | None) -> bool:
    """None stands for anyone who has logged in."""
    return ability is None or request.user.can(ability)


@dataclass(frozen=True)
class Menu:
    """A sidebar item. Those from position SETTINGS on are listed under Settings."""

    title: str
    icon: str
    position: int


class Site(UnfoldAdminSite):
    login_form = LoginForm
    login_template = "backoffice/login.html"

    def __init__(self) -> None:
        super().__init__()
        self.pages: list[URLPattern] = []
        self.menu: list[tuple[Menu, str, Ability | None]] = []

    def get_urls(self) -> list[Any]:
        for screen in pkgutil.iter_modules(screens.__path__):
            import_module(f"{screens.__name__}.{screen.name}")
        return [
            path("login/", self.login, name="login"),
            path("logout/", self.logout, name="logout"),
            path("jsi18n/", self.admin_view(require_safe(self.i18n_javascript), cacheable=True), name="jsi18n"),
            *self.pages,
            *(url for model_admin in self._registry.values() for url in model_admin.urls),
        ]

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Callable[..., Any]:
        guarded = super().admin_view(view, cacheable)

        def whole_page_login(request: HttpRequest, **arguments: Any) -> Any:
            # Otherwise htmx would put the login form inside the page whose session has ended.
            if "HX-Request" in request.headers and not self.has_permission(request):
                return HttpResponse(status=401, headers={"HX-Refresh": "true"})
            return guarded(request, **arguments)

        return whole_page_login

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        return []

    def get_sidebar_list(self, request: Any) -> list[dict[str, Any]]:
        return [
            {"title": menu.title, "icon": menu.icon, "url": reverse(name), "is_setting": menu.position >= SETTINGS}
            for menu, name, ability in sorted(self.menu, key=lambda item: item[0].position)
            if allowed(request, ability)
        ]


site = Site()
