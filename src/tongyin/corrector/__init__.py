"""The corrector: a masked language model, a word list, and a model of how errors arise."""
