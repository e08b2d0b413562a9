"""What a test runs in a Python that has its built ops."""
