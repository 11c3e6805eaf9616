"""Files to validated tables. All knowledge of input formats lives here."""
