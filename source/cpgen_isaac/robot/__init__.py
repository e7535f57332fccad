"""The Panda and its cell."""
