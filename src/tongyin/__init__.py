"""Chinese text models that survive homophone errors."""
