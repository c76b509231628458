"""What names a run: the hashed fields, the digests of code among them, and the folder. None of it needs torch."""
