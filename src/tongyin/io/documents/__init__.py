"""Where the prose stands in a document of each format, so that it can be changed and nothing else."""
