"""Order-replay incident analysis as a Dagster asset graph."""
