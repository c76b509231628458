"""What a run is: its options, recipes, scenario and identity."""
