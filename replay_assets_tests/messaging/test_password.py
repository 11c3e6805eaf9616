import logging
from urllib.parse import quote

import pytest

from replay_assets.messaging import RabbitMQPublisher, TransportUnavailableError
from replay_assets_tests.messaging.support import causes_of

MARK = "s3cr3t"
ODD_PASSWORD = f"{MARK}/?#@:[]% '\"\\é{MARK}"


def everything_shown(error):
    return "\n".join(f"{cause} {cause!r} {cause.args} {vars(cause)}" for cause in causes_of(error))


def test_odd_password_logs_in_with_no_right_but_to_write(broker, inbox, new_publisher, caplog):
    caplog.set_level(logging.DEBUG)
    broker.ctl("add_user", "odd@user", ODD_PASSWORD)
    broker.ctl("set_permissions", "odd@user", "^$", ".*", "^$")
    url = broker.url.replace("guest:guest", f"odd%40user:{quote(ODD_PASSWORD, safe='')}")

    new_publisher(url).publish_event("slot.filled", {}, "signed-in")

    assert inbox.take_ids() == ["signed-in"]
    assert "pika.connection" in caplog.text
    assert MARK not in caplog.text


@pytest.mark.parametrize("password", [MARK, quote(ODD_PASSWORD, safe=""), f"{MARK}@:[{MARK}]%é ", f"%FF{MARK}"])
def test_wrong_password_is_reported_but_never_shown(password, broker, new_publisher, caplog):
    caplog.set_level(logging.DEBUG)
    publisher = new_publisher(broker.url.replace(":guest", f":{password}"))

    with pytest.raises(TransportUnavailableError, match="ACCESS_REFUSED") as raised:
        publisher.publish_event("slot.filled", {})

    assert "ACCESS_REFUSED" in caplog.text
    assert MARK not in f"{caplog.text} {everything_shown(raised.value)} {publisher!r} {vars(publisher)}"


@pytest.mark.parametrize(
    "url",
    [
        "",
        "user:{}@localhost",
        "http://user:{}@localhost",
        "amqp://user:{}",
        "amqp://user:{}@",
        "amqp://user:{0}/{0}@localhost",
        "amqp://user:12/{}@localhost",
        "amqp://user:12?{}@localhost",
        "amqp://user:12#{}@localhost",
        "amqp://user:a@{0}/{0}@localhost",
        "amqp://user:%00{}@localhost",
        "amqp://user:\udcff{}@localhost",
        "amqp://user:{}@localhost:0",
        "amqp://user:{}@localhost:65536",
        "amqp://user:{}@local..host",
        "amqp://user:{}@[::1",
        "amqp://user:{}@[:::]",
        "amqp://user:{}@localhost/a/b",
        "amqp://user:{}@localhost/" + "v" * 256,
        "amqp://localhost?password={}",
        "amqp://localhost?heartbeat={}",
        "amqp://user:{}@localhost?heartbeat=1&heartbeat=2",
        "amqp://user:{}@localhost?cacertfile=ca.pem",
        "amqps://localhost?cacertfile={}",
        "amqps://localhost?keyfile={}",
        "amqp://user:{}@localhost?heartbeat=65536",
        "amqps://user:{}@localhost?ssl_options=None",
        "amqps://localhost?ssl_options={}",
        "amqps://localhost?ssl_options={{'password':'{}'",
        "amqps://localhost?ssl_options={{'certfile':'{0}','password':'{0}'}}",
    ],
    ids=lambda url: ascii(url[:50]),
)
def test_bad_url_is_a_value_error_that_hides_the_password(url):
    with pytest.raises(ValueError, match=r"Bad broker URL|vhost") as raised:
        RabbitMQPublisher(url.format(MARK))

    assert MARK not in everything_shown(raised.value)
