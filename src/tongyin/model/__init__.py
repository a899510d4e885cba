"""The network: BERT, its sound embedding and its heads."""
