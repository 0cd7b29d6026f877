import httpx
import pytest
from django.core import signals
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections

from apps.api.tokens import make_token


@pytest.fixture
def api_as():
    """An HTTP client with a person's token, on the application in this process."""

    def client(user):
        headers = {"Authorization": f"Bearer {make_token(user, f'Token {user.tokens.count()}')}"} if user else {}
        return httpx.Client(transport=transport, base_url="http://localhost/api/v1", headers=headers)

    transport = httpx.WSGITransport(get_wsgi_application())
    # As Django's own test client does, so that a test's transaction outlives a request.
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield client
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def api(api_as, administrator):
    return api_as(administrator)
