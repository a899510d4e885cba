"""Pinyin and Jyutping, confusion sets, noise, mining and restoration."""
