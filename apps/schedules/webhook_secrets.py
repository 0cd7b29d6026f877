"""A webhook's URL and signing secret, and the signature that the Standard Webhooks specification describes."""

import base64
import hmac
import os
import re
from urllib.parse import unquote

from pydantic import ConfigDict, Field

from apps.connections.addresses import check_url, split
from apps.connections.encryption import seal, unseal
from apps.core.errors import InputError
from apps.core.values import Value
from apps.schedules.models import Alert

PREFIX = "whsec_"
SIGNING_SECRET = re.compile(r"whsec_(?:[A-Za-z0-9+/]{4}){8,21}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


class Webhook(Value):
    model_config = ConfigDict(hide_input_in_errors=True)

    url: str = Field("", repr=False)
    signing_secret: str = Field("", repr=False)

    @property
    def origin(self) -> str:
        return split(self.url)._replace(path="", query="", fragment="").geturl()

    def secret_parts(self) -> list[str]:
        """Whatever of it a server might echo. With some services, even the server's name is the secret."""
        parts = split(self.url)
        pieces = [self.url, self.origin, parts.hostname or "", parts.path, *re.split(r"[/?&=]", self.url)[2:]]
        return [self.signing_secret, *(each for piece in pieces if len(piece) > 5 for each in (piece, unquote(piece)))]

    def signature(self, key: str, timestamp: int, body: bytes) -> dict[str, str]:
        secret = base64.b64decode(self.signing_secret.removeprefix(PREFIX))
        signed = base64.b64encode(hmac.digest(secret, f"{key}.{timestamp}.".encode() + body, "sha256")).decode()
        return {"webhook-id": key, "webhook-timestamp": str(timestamp), "webhook-signature": f"v1,{signed}"}


def new_signing_secret() -> str:
    return PREFIX + base64.b64encode(os.urandom(24)).decode()


def stored_webhook(alert: Alert) -> Webhook:
    return Webhook.model_validate_json(unseal(alert.sealed_secrets, ["webhook", alert.channel], alert.name))


def set_webhook(alert: Alert, url: str, signing_secret: str = "") -> None:
    """Seals them for the alert's present channel. The caller saves the alert."""
    webhook = Webhook(url=url, signing_secret=signing_secret if alert.channel == Alert.Channel.JSON else "")
    if "@" in split(url).netloc:
        raise InputError("A webhook's URL cannot hold a user name or password. Put a token in its path or query.")
    check_url(webhook.origin)
    if alert.channel == Alert.Channel.JSON and not SIGNING_SECRET.fullmatch(signing_secret):
        raise InputError(f"A signing secret is {PREFIX} and 24 to 64 bytes in Base64, like {new_signing_secret()}")
    alert.sealed_secrets = seal(webhook.as_json(), ["webhook", alert.channel])
