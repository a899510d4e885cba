"""Hot words on real recogniser output."""
