"""Chinese text models that keep working when speech recognition or a pinyin keyboard picks the wrong character."""

from lazy_loader import attach_stub

# The names in __init__.pyi are imported on first use, so that `import tongyin` and `tongyin --help` are instant.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
