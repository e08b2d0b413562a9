"""The route without Bazel. It builds from the BUILD files, and from the same probes."""

import os

# The first release's modules, under the names that its projects import.
__path__.append(os.path.join(os.path.dirname(__path__[0]), "legacy/make"))
