"""Private. The files, records and text that we write, and what we read."""
