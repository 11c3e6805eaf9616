"""Real servers for the tests, started on loopback without root."""
