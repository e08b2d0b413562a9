"""Runs the models of lite_quantising.py in LiteRT: lite_quantised_runs.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import segmentation_ops
from ai_edge_litert.interpreter import Interpreter, load_delegate


def error_of(folder, name):
    """Relative to the range of the float model's output."""
    delegates = [segmentation_ops.lite_delegate(), load_delegate("scale/scale_lite.so")]
    path = str(folder / f"{name}.tflite")
    plain = Interpreter(path)
    dtypes = {each["index"]: each["dtype"] for each in plain.get_tensor_details()}
    for node in plain._get_ops_details():
        expected = {"CONV_2D": np.int8, "Scale": np.float32, "MaxPoolingWithArgmax2D": np.float32}
        if node["op_name"] in expected:
            assert dtypes[node["inputs"][0]] == expected[node["op_name"]], (name, node)

    runner = Interpreter(path, experimental_delegates=delegates).get_signature_runner()
    given, taken = runner.get_input_details()["x"], runner.get_output_details()["y"]
    x, wanted = (np.load(folder / f"{name}.npz")[key] for key in "xy")
    assert (given["dtype"] == np.int8) == (name == "integers")
    if name != "integers":
        return np.abs(runner(x=x)["y"] - wanted).max() / np.ptp(wanted)
    step, zero = given["quantization"]
    y = runner(x=np.clip(np.round(x / step + zero), -128, 127).astype(np.int8))["y"]
    step, zero = taken["quantization"]
    return np.abs((y.astype(int) - zero) * step - wanted).max() / np.ptp(wanted)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    of_quantising = error_of(folder, "built_in")
    assert 0 < of_quantising < 0.02, of_quantising
    for name in ("lists", "signature", "integers"):
        error = error_of(folder, name)
        print(f"{name}: an error of {error:.2%}, and {of_quantising:.2%} with built-in ops")
        assert error < 1.25 * of_quantising
