from django.http import HttpResponse

from apps.backoffice.pages import page, render
from apps.backoffice.site import Menu, Request


@page("", "index", None, Menu("Home", "home", 0))
def home(request: Request) -> HttpResponse:
    return render(request, "backoffice/home.html", "Home")
