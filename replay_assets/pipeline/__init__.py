"""What depends on what, and how a step's result is kept for one incident. Dagster's assets are built from this."""
