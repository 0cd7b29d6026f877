"""How to sign in to an endpoint, and which way to go. The secret half of it is `Secrets`."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator

from apps.connections.addresses import check_url, is_literal_secret
from apps.connections.errors import EndpointError
from apps.connections.setting import Shown
from apps.core.values import Value

SIGN_IN, HEADERS, NETWORK = "Signing in", "Headers", "Proxy and certificates"
WITH_KEY, WITH_PASSWORD, WITH_OAUTH = ("sign_in", "key"), ("sign_in", "basic"), ("sign_in", "oauth")
WAYS_IN = {"key": "An API key, or nothing", "basic": "A user name and password", "oauth": "OAuth client credentials"}


def header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("A header's name is made of letters, digits and hyphens, like X-Api-Key.")
    if name.lower() in ("content-length", "transfer-encoding"):
        raise ValueError(f"{name} is set for you. Take it out.")
    return name


def public_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if is_literal_secret(name, value):
            raise ValueError(f"{name} looks like a secret. Put it under “Secret headers”, where it is encrypted.")
    return headers


def optional_url(url: str) -> str:
    try:
        if url:
            check_url(url)
    except EndpointError as error:
        raise ValueError(str(error)) from None
    return url


HeaderName = Annotated[str, AfterValidator(header_name)]
Url = Annotated[str, AfterValidator(optional_url)]


class Access(Value):
    sign_in: Annotated[Literal["key", "basic", "oauth"], Shown(SIGN_IN, "Sign in with", choices=WAYS_IN)] = "key"
    key_header: Annotated[
        HeaderName,
        Shown(HEADERS, "Header for the API key", "In Authorization it follows “Bearer”.", only=WITH_KEY),
    ] = "Authorization"
    username: Annotated[str, Shown(SIGN_IN, "User name", only=WITH_PASSWORD)] = ""
    token_url: Annotated[Url, Shown(SIGN_IN, "Token URL", only=WITH_OAUTH)] = ""
    client_id: Annotated[str, Shown(SIGN_IN, "Client id", only=WITH_OAUTH)] = ""
    scope: Annotated[str, Shown(SIGN_IN, "Scope", only=WITH_OAUTH)] = ""
    audience: Annotated[str, Shown(SIGN_IN, "Audience", "Only if the token server asks for one.", only=WITH_OAUTH)] = ""
    headers: Annotated[
        dict[HeaderName, str],
        AfterValidator(public_headers),
        Shown(HEADERS, "Other headers", "One a line, like X-Channel: web. They are recorded with each run."),
    ] = {}
    proxy: Annotated[Url, Shown(NETWORK, "Proxy", "Like http://proxy.example.com:3128.")] = ""
    proxy_username: Annotated[str, Shown(NETWORK, "Proxy user name")] = ""
    ca_certificate: Annotated[
        str, Shown(NETWORK, "Private certificate authority", "In PEM form. Only it is then trusted.", multiline=True)
    ] = ""
    client_certificate: Annotated[str, Shown(NETWORK, "Client certificate", "In PEM form.", multiline=True)] = ""
