"""The broker's URL.

No error here quotes the URL or any part of it: in a malformed URL, any part may be a piece of the password.
"""

import contextlib
import ipaddress
import re
import ssl
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, unquote_to_bytes

from replay_assets.messaging._events import checked_name

# urlsplit would read user:12/ab@host as the host "user" and the port 12, and its errors quote their input.
_URL = re.compile(
    r"(?P<scheme>amqps?)://"
    r"(?:(?P<user>[^:/?#]*)(?::(?P<password>[^/?#]*))?@)?"
    r"(?:(?P<name>[\w.-]+)|\[(?P<ipv6>[0-9a-f:.]+)\])"
    r"(?::(?P<port>[0-9]{1,5}))?"
    r"(?:/(?P<vhost>[^/?#@]*))?"
    r"(?:\?(?P<query>[^#@]*))?",
    re.IGNORECASE,
)
_TLS_OPTIONS = {"cacertfile", "certfile", "keyfile"}
_MAX_UINT16 = 65535


@dataclass(frozen=True)
class BrokerUrl:
    host: str
    port: int
    vhost: str
    user: bytes = field(repr=False)
    password: bytes = field(repr=False)
    heartbeat: int | None
    tls: ssl.SSLContext | None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'amqps' if self.tls else 'amqp'}://{host}:{self.port}/{quote(self.vhost, safe='')}"


def parse_url(url: str) -> BrokerUrl:
    try:
        return _parse(url.strip())
    except UnicodeError:
        pass  # It holds the text, so it must not become the context of the error below.
    raise _bad_url("the host is not a valid name, or the text is not valid Unicode")


def _parse(url: str) -> BrokerUrl:
    parts = _URL.fullmatch(url)
    if parts is None:
        raise _bad_url(
            "expected amqp[s]://user:password@host:port/vhost; "
            "percent-encode any / ? # @ % in the user, password, vhost and options"
        )
    secure = parts["scheme"].lower() == "amqps"
    pairs = parse_qsl(parts["query"] or "", keep_blank_values=True)
    options = dict(pairs)
    if len(options) < len(pairs) or options.keys() - {"heartbeat"} - (_TLS_OPTIONS if secure else set()):
        raise _bad_url("the options are heartbeat and, with amqps, cacertfile, certfile and keyfile, each at most once")
    return BrokerUrl(
        host=_ipv6(parts["ipv6"]) if parts["ipv6"] else parts["name"].encode("idna").decode(),
        port=_uint16("port", parts["port"] or ("5671" if secure else "5672"), lowest=1),
        vhost=checked_name("the vhost", unquote(parts["vhost"] or "/", errors="strict")),
        user=_credential(parts["user"]),
        password=_credential(parts["password"]),
        heartbeat=_uint16("heartbeat", options["heartbeat"], lowest=0) if "heartbeat" in options else None,
        tls=_tls_context(options) if secure else None,
    )


def _ipv6(text: str) -> str:
    with contextlib.suppress(ValueError):
        return str(ipaddress.IPv6Address(text))
    raise _bad_url("the host in brackets is not an IPv6 address")


def _uint16(what: str, text: str, lowest: int) -> int:
    if not text.isdecimal() or not lowest <= int(text) <= _MAX_UINT16:
        raise _bad_url(f"the {what} must be a whole number from {lowest} to {_MAX_UINT16}")
    return int(text)


def _credential(text: str | None) -> bytes:
    credential = b"guest" if text is None else unquote_to_bytes(text)
    if b"\0" in credential:  # the separator of SASL PLAIN
        raise _bad_url("the user and the password cannot hold a NUL")
    return credential


def _tls_context(options: dict[str, str]) -> ssl.SSLContext:
    if "keyfile" in options and "certfile" not in options:
        raise _bad_url("keyfile needs certfile")
    try:
        context = ssl.create_default_context(cafile=options.get("cacertfile"))
        if "certfile" in options:
            # Without a password, OpenSSL would prompt on the terminal for an encrypted key.
            context.load_cert_chain(options["certfile"], options.get("keyfile"), password="")
    except OSError as error:
        raise _bad_url(f"cannot load cacertfile, certfile or keyfile: {error.strerror}") from None
    return context


def _bad_url(reason: str) -> ValueError:
    return ValueError(f"Bad broker URL: {reason}")
