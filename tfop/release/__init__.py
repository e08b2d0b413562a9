"""`make release`: one wheel, with a build for each TensorFlow version, tested in each."""
