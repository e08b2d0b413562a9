"""Quick tests of one part of the tool. They build no op."""
