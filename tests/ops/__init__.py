"""Tests of built ops, and of the tools that run or examine them."""
