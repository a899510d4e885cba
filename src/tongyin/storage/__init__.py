"""Find, check, migrate and safely replace the folders in which models are saved."""
