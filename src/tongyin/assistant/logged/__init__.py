"""Commands from the network that logs have trained."""
