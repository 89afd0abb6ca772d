"""Private. Results as text for people."""
