"""The noisy-channel restorer."""
