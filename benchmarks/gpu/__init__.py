"""Every job that can use a GPU, in one command."""
