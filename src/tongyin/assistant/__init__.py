"""From a request to the commands that a program can act on."""
