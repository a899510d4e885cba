"""Intents and slots on real recogniser output."""
