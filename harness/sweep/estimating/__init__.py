"""What a run will take, before it starts: time, memory and disk."""
