"""Alerts by webhook, through the same guards as calls to agents."""

import asyncio
import time

from pydantic_core import to_json

from apps.connections.calls import Request
from apps.connections.endpoints import Endpoint
from apps.connections.errors import CallError
from apps.connections.outbound import IMPATIENT, Outbound
from apps.connections.secrets import SHORTEST_IN_ERRORS, Secrets
from apps.core.errors import InputError
from apps.schedules.models import Alert
from apps.schedules.notice import Notice
from apps.schedules.shapes import SHAPES
from apps.schedules.webhook_secrets import stored_webhook

TIMEOUT = 20


def send_webhook(notice: Notice, alert: Alert, key: str) -> None:
    """One attempt. Raises InputError, with no part of the URL in it."""
    webhook, body = stored_webhook(alert), to_json(SHAPES[alert.channel](notice))
    headers = webhook.signature(key, int(time.time()), body) if webhook.signing_secret else {}
    outbound = Outbound(Endpoint(name=alert.name, url=webhook.origin, timeout=TIMEOUT), Secrets(), "webhook", IMPATIENT)
    outbound.scrubber.add(str(outbound.wire.home), *webhook.secret_parts())
    try:
        asyncio.run(_post(outbound, Request(webhook.url, body, headers=headers, wants_json=False)))
    except (InputError, CallError) as error:
        raise InputError(outbound.scrubber.clean(str(error), SHORTEST_IN_ERRORS)) from None


async def _post(outbound: Outbound, request: Request) -> None:
    async with outbound:
        await outbound.call(request)
