"""The turn queue: what runs, in which order, and what each chat shows."""
