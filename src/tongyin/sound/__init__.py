"""Readings in pinyin and Jyutping, and how alike two are."""
