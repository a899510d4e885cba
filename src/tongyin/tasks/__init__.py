"""Each task has a module here, which reads its examples, decodes the network's output and scores the answers."""
