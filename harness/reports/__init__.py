"""Tables and figures from a grid's manifest and records. Nothing here needs data, weights or torch."""
