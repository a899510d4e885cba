"""Work with Chinese text as it is written: its spans, scripts, numerals and words."""
