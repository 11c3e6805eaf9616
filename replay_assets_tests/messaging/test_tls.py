import ssl
from urllib.parse import urlencode

import pytest
import trustme

from replay_assets.messaging import TransportUnavailableError
from replay_assets_tests.messaging.support import SHORT_CAP, batch, causes_of, ids_of, within
from replay_assets_tests.services.faultproxy import Fault, FaultProxy


@pytest.fixture
def proxy(broker):
    with FaultProxy(broker.tls_port) as proxy:
        yield proxy


def url_with(host, port, **ssl_options):
    return f"amqps://{host}:{port}?" + urlencode({"ssl_options": {key: str(ssl_options[key]) for key in ssl_options}})


@pytest.fixture
def tls_url(broker, proxy):
    return url_with("localhost", proxy.port, ca_certs=broker.ca_file)


def test_events_travel_encrypted_and_survive_a_reset(tls_url, proxy, inbox, connected_publisher):
    publisher = connected_publisher(tls_url)
    events = [*batch(2000), ("slot.filled", "x" * 6_000_000, "large")]
    proxy.inject(Fault.RESET, after_bytes=1_000_000)

    publisher.publish_events(events)

    assert set(inbox.take_ids()) == set(ids_of(events))
    assert publisher.reconnects == 1
    assert not any(b"slot.filled" in requests for requests in proxy.requests)


@pytest.mark.parametrize(
    "url",
    [
        lambda port, ca_file: f"amqps://localhost:{port}",
        lambda port, ca_file: url_with("127.0.0.1", port, ca_certs=ca_file),
        lambda port, ca_file: url_with("localhost", port),
        lambda port, ca_file: url_with("localhost", port, cert_reqs="CERT_NONE", check_hostname=False),
    ],
    ids=["unknown authority", "other name", "empty options", "options against the check"],
)
def test_untrusted_certificate_is_refused(url, broker, proxy, inbox, new_publisher):
    publisher = new_publisher(url(proxy.port, broker.ca_file))

    with pytest.raises(TransportUnavailableError) as raised:
        publisher.publish_event("slot.filled", {})

    assert any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes_of(raised.value))
    assert inbox.take() == []


def test_client_certificate_is_presented(broker, proxy, inbox, new_publisher, tmp_path):
    def publish_with(authority, message_id):
        certificate = authority.issue_cert("client.invalid")
        certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
        certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
        files = {"ca_certs": broker.ca_file, "certfile": tmp_path / "cert.pem", "keyfile": tmp_path / "key.pem"}
        url = url_with("localhost", proxy.port, **files)
        new_publisher(url).publish_event("slot.filled", {}, message_id)

    publish_with(broker.authority, "trusted")
    with pytest.raises(TransportUnavailableError):
        publish_with(trustme.CA(), "stranger")

    assert inbox.take_ids() == ["trusted"]


def test_trickling_tls_handshake_raises_within_the_cap(tls_url, proxy, new_publisher):
    publisher = new_publisher(tls_url, timeout=SHORT_CAP)
    proxy.inject(Fault.TRICKLE, new_too=True)

    with within(SHORT_CAP), pytest.raises(TransportUnavailableError, match="timed out"):
        publisher.publish_event("slot.filled", {})


def test_wrong_scheme_for_the_port_is_a_transport_error(broker, new_publisher):
    for url in (broker.url_at(broker.tls_port), broker.url.replace("amqp:", "amqps:")):
        with pytest.raises(TransportUnavailableError) as raised:
            new_publisher(url).publish_event("slot.filled", {})
        assert not isinstance(raised.value.__cause__, TimeoutError)
