"""Each Python of `make test` runs this as it starts, which shortens an import of TensorFlow.

That import makes a million lasting objects. The garbage collector would go through them again and
again, and once more at the exit. The tests start TensorFlow over a hundred times.
"""

import atexit
import gc

gc.set_threshold(200_000)
atexit.register(gc.freeze)
