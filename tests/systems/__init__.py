"""Tests on other systems, languages and TensorFlow versions."""
