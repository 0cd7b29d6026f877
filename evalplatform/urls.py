from django.urls import path

from apps.backoffice import pages
from apps.backoffice.site import site

urlpatterns = [path("", site.urls)]

handler403 = pages.forbidden
handler404 = pages.not_found
