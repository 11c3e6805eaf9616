"""dagster-celery's own Celery app, with a worker's settings.

`dagster-celery worker start` is not used, because it writes the URLs, passwords included, to a file.
"""

import os

from dagster_celery.app import app


def _required(name: str) -> str:
    """Without a URL, Celery would fall back to a broker on localhost."""
    if not os.environ.get(name):
        raise SystemExit(f"{name} is not set")
    return os.environ[name]


app.conf.update(
    broker_url=_required("REPLAY_CLUSTER_BROKER_URL"),
    result_backend=_required("REPLAY_CLUSTER_RESULTS_URL"),
    # A dead worker reports nothing. RabbitMQ notices, and hands its unacknowledged run to another worker.
    task_acks_late=True,
    broker_heartbeat=20,
    # RabbitMQ has handed the run on by then.
    worker_cancel_long_running_tasks_on_connection_loss=True,
    # A run does not wait behind a busy worker while another is free.
    worker_prefetch_multiplier=1,
    # A process for each run gives its memory back. Forked after the imports, it starts at once.
    worker_max_tasks_per_child=1,
    imports=["replay_assets.definitions"],
    # The default, 4 seconds, is too short on a busy machine.
    worker_proc_alive_timeout=60,
)
