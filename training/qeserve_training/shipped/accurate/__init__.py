"""The recipe of `accurate`: eight layers of LaBSE are trained as a cross-encoder."""
