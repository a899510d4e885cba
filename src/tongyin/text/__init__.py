"""Reading files; tokens with offsets; windows."""
