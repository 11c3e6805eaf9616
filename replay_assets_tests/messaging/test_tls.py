import ssl

import pytest
import trustme

from replay_assets.messaging import TransportUnavailableError
from replay_assets_tests.messaging.support import SHORT_CAP, batch, causes_of, ids_of, within
from replay_assets_tests.services.faultproxy import Fault, FaultProxy


@pytest.fixture
def proxy(broker):
    with FaultProxy(broker.tls_port) as proxy:
        yield proxy


@pytest.fixture
def tls_url(broker, proxy):
    return f"amqps://localhost:{proxy.port}?cacertfile={broker.ca_file}"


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
    ["amqps://localhost:{port}", "amqps://127.0.0.1:{port}?cacertfile={ca_file}"],
    ids=["unknown authority", "other name"],
)
def test_untrusted_certificate_is_refused(url, broker, proxy, inbox, new_publisher):
    publisher = new_publisher(url.format(port=proxy.port, ca_file=broker.ca_file))

    with pytest.raises(TransportUnavailableError) as raised:
        publisher.publish_event("slot.filled", {})

    assert any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes_of(raised.value))
    assert inbox.take() == []


def test_client_certificate_is_presented(tls_url, broker, inbox, new_publisher, tmp_path):
    def publish_with(authority, message_id):
        certificate = authority.issue_cert("client.invalid")
        certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
        certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
        url = f"{tls_url}&certfile={tmp_path / 'cert.pem'}&keyfile={tmp_path / 'key.pem'}"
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
