import %workspace%/.tfop/sdk/.bazelrc  # Run ./configure.sh to make this file.
