"""A voice assistant for Home Assistant: its names come over its API, and its requests over the Wyoming protocol."""
