"""Each Python of `make test` runs this as it starts, which shortens an import of TensorFlow.

The tests start TensorFlow over a hundred times.
"""

import atexit
import gc
import sys

# Each of these modules imports a package if it is installed, for a feature that no test uses.
# That takes half of TensorFlow's time, so they do as for a user who lacks it.
_OPTIONAL_FOR = {
    "jax": ("tensorflow.lite.python.util", "keras.src.callbacks.orbax_checkpoint"),
    "scipy.signal": ("keras.src.utils.audio_dataset_utils",),
}


class _WithoutOptionalImports:
    @staticmethod
    def find_spec(name, path=None, target=None):
        for importer in map(sys.modules.get, _OPTIONAL_FOR.get(name, ())):
            if importer and getattr(importer.__spec__, "_initializing", False):
                raise ModuleNotFoundError(name=name)


sys.meta_path.insert(0, _WithoutOptionalImports)

# The import makes a million lasting objects. The garbage collector would go through them again
# and again, and once more at the exit.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
