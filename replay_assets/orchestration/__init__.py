"""All that knows Dagster: assets, their metadata, resources, the sensor and the schedule, and ways to start it."""
