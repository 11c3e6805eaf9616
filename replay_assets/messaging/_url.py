"""The broker's URL, which pika reads once it is known to be well formed.

No error here quotes the URL or any part of it: in a malformed URL, any part may be a piece of the password.
"""

import re
from urllib.parse import quote

from pika import URLParameters

from replay_assets.messaging._events import checked_name

# pika would read user:12/ab@host as the host "user" and the port 12, and then log them.
_URL = re.compile(
    r"(amqps?://)(?:([^/?#]*)@)?((?:[\w.-]+|\[[0-9a-f:.]+\])(?::[0-9]+)?(?:/[^/?#@]*)?(?:\?[^#@]*)?)", re.IGNORECASE
)
_MAX_HEARTBEAT_SECONDS = 65535


def parse_url(url: str) -> URLParameters:
    reason = (
        "expected amqp[s]://user:password@host:port/vhost; "
        "percent-encode any / ? # @ % in the user, password, vhost and options"
    )
    if parts := _URL.fullmatch(url.strip()):
        try:
            return _parameters(*parts.groups())
        except OSError as error:
            reason = f"cannot load ssl_options: {error.strerror}"
        except Exception:  # pika raises many kinds. They quote their input, so none may become the context below.
            reason = "the login, host, port, vhost or an option is not valid; the options are pika's URLParameters"
    raise ValueError(f"Bad broker URL: {reason}")


def without_secrets(parameters: URLParameters) -> str:
    host = f"[{parameters.host}]" if ":" in parameters.host else parameters.host
    scheme = "amqps" if parameters.ssl_options else "amqp"
    return f"{scheme}://{host}:{parameters.port}/{quote(parameters.virtual_host, safe='')}"


def _parameters(scheme: str, login: str | None, rest: str) -> URLParameters:
    login = "" if login is None else quote(login, safe="%:") + "@"  # pika takes a bracket for an IPv6 address
    parameters = URLParameters(scheme + login + rest)
    parameters.host = parameters.host.encode("idna").decode()
    parameters.client_properties = {"connection_name": "replay-assets publisher"} | (parameters.client_properties or {})
    checked_name("vhost", parameters.virtual_host)
    heartbeat = parameters.heartbeat
    if "%00" in login or not parameters.port or (isinstance(heartbeat, int) and heartbeat > _MAX_HEARTBEAT_SECONDS):
        raise ValueError("AMQP cannot carry it")
    return parameters
