"""Keeps a job from the user's files and servers. It runs in a bare Python too, so it imports nothing of ours."""
