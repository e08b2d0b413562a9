"""The first release's modules of tfop.make."""
