import pytest


@pytest.fixture
def as_administrator(client, administrator):
    client.force_login(administrator)
    return client
