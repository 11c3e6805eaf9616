"""Publishing to RabbitMQ, for the asset graph and for a trading loop alike: neither Dagster nor pandas is imported."""

from replay_assets.messaging._errors import TransportUnavailableError, UnroutableEventError
from replay_assets.messaging._publisher import RabbitMQPublisher

__all__ = ["RabbitMQPublisher", "TransportUnavailableError", "UnroutableEventError"]
