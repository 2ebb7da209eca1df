"""The recipes of the shipped models."""

import os

# TensorFlow's fast bfloat16 products are oneDNN's. It reads this once, on import.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
