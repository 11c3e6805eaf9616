"""The environment variables that the product reads."""

import os
import re

from replay_assets.errors import UsageError

AMQP_URL = "REPLAY_AMQP_URL"
AMQP_EXCHANGE = "REPLAY_AMQP_EXCHANGE"
AMQP_QUEUE = "REPLAY_AMQP_QUEUE"
AMQP_TIMEOUT = "REPLAY_AMQP_TIMEOUT"
INCIDENTS = "REPLAY_INCIDENTS"
SETTLE_SECONDS = "REPLAY_SETTLE_SECONDS"
SCHEDULE_CRON = "REPLAY_SCHEDULE_CRON"
SCHEDULE_TIMEZONE = "REPLAY_SCHEDULE_TIMEZONE"
SCHEDULE_LOOKBACK_DAYS = "REPLAY_SCHEDULE_LOOKBACK_DAYS"


def number(name: str, default: float) -> float:
    written = os.environ.get(name, "").strip()
    if written and not re.fullmatch(r"[0-9]+(\.[0-9]+)?", written):
        raise UsageError(f"{name} must be a number like {default:g}, not {written!r}")
    return float(written) if written else default
