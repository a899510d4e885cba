"""The model folder: its manifest, its versions and its safe replacement."""
