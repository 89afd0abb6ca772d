"""Views of the engine for Keras, pytest and notebooks."""
