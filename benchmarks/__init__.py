"""What is learned: data sets, class orders, task splits and image views. Internal; use it through `harness`."""
