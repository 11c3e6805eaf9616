# Dagster's instance settings for a worker. docs/cluster.md explains the variables.
telemetry:
  enabled: false

storage:
  postgres:
    postgres_url:
      env: REPLAY_CLUSTER_DATABASE_URL

compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# Must be off here. A worker that is handed a dead worker's run then fails it, and the daemon retries it.
# With this on, the worker ignores that run, which stays "Started" until max_runtime_seconds.
run_monitoring:
  enabled: false

# Whoever fails a run decides whether it is retried, so keep this the same as in head/dagster.yaml.
run_retries:
  enabled: true
  max_retries: 2
  retry_on_asset_or_op_failure: false
