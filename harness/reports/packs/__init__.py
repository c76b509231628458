"""Results that travel with their evidence: `harness pack`, `verify` and `pool`."""
