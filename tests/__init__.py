"""Tests of the template itself. An op's own tests lie in its package."""
