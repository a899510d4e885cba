"""Work with Chinese text as it sounds: its readings, the sounds that get confused, alignment by sound, and noise."""
