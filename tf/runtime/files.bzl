"""The files of the runtime. The tool runs this file as Python, so it must be valid as both."""

# These files go to an op's python/ops under the same names. Every op gets the part "tensorflow".
PARTS = {
    "jax": [
        "_jax_loader.py",
        "_runtime/for_jax/__init__.py",
        "_runtime/for_jax/internals.py",
        "_runtime/for_jax/meshes.py",
        "_runtime/for_jax/nodes.py",
        "_runtime/for_jax/ops.py",
        "_runtime/for_jax/partitioning.py",
        "_runtime/for_jax/primitives.py",
        "_runtime/for_jax/symbolic_shapes.py",
    ],
    "lite": ["_lite_loader.py"],
    "portable": [
        "_runtime/dispatch.py",
        "_runtime/for_keras.py",
        "_runtime/for_tensorflow/resources.py",
        "_runtime/keras_scopes.py",
        "_runtime/keras_weights.py",
        "_runtime/package.py",
        "_runtime/precision.py",
        "_runtime/states.py",
    ],
    "tensorflow": [
        "_op_loader.py",
        "_runtime/__init__.py",
        "_runtime/attributes.py",
        "_runtime/definitions.py",
        "_runtime/for_lite.py",
        "_runtime/for_tensorflow/__init__.py",
        "_runtime/for_tensorflow/batching.py",
        "_runtime/for_tensorflow/converter.py",
        "_runtime/for_tensorflow/diagnosis.py",
        "_runtime/for_tensorflow/effects.py",
        "_runtime/for_tensorflow/exact_values.py",
        "_runtime/for_tensorflow/functions.py",
        "_runtime/for_tensorflow/internals.py",
        "_runtime/for_tensorflow/loading.py",
        "_runtime/for_tensorflow/portable_ops.py",
        "_runtime/for_tensorflow/ragged.py",
        "_runtime/for_tensorflow/reimport.py",
        "_runtime/for_tensorflow/tensors.py",
        "_runtime/gradients.py",
        "_runtime/imports.py",
        "_runtime/libraries.py",
        "_runtime/queries.py",
        "_runtime/records.py",
        "_runtime/results.py",
        "_runtime/rows.py",
        "_runtime/signatures.py",
        "_runtime/versions.py",
    ],
    "torch": [
        "_runtime/for_torch/__init__.py",
        "_runtime/for_torch/arguments.py",
        "_runtime/for_torch/derivatives.py",
        "_runtime/for_torch/effects.py",
        "_runtime/for_torch/internals.py",
        "_runtime/for_torch/modules.py",
        "_runtime/for_torch/nodes.py",
        "_runtime/for_torch/ops.py",
        "_runtime/for_torch/shapes.py",
    ],
}

# A library NAME.so in the author's own layout has a copy to itself, so no two wheels share a file.
# Each key is what a copy's path adds to the library's.
BESIDE_A_LIBRARY = {
    file.replace("_runtime/", ".runtime/"): file
    for file in PARTS["tensorflow"]
    if file.startswith("_runtime/")
} | {".py": "beside_library.py"}

# A build in place leaves these files and folders among the sources, and none of them is a source.
COPIES = [
    "*.so.py",
    "*.so.runtime",
    "python/ops/_*_ops_functions.py",
    "python/ops/_*_ops_functions.pyi",
    "python/ops/_jax_loader.py",
    "python/ops/_lite_loader.py",
    "python/ops/_op_loader.py",
    "python/ops/_runtime",
    # A checkout may still hold these from a build with an earlier tool.
    "python/ops/_jax_mesh_loader.py",
    "python/ops/_jax_order_loader.py",
    "python/ops/_library_loader.py",
    "python/ops/_tensorflow_loader.py",
]
