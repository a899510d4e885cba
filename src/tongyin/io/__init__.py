"""The one place that knows a file's format, to read it or to write it."""
