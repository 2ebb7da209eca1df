"""The recipe of the `fast` model."""
