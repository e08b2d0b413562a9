"""Prints the module that serves a library's malloc, and the one that serves TensorFlow's free.

TensorFlow frees the strings that an op allocates. Wine forgives two heaps, and Windows does not.
"""

import ctypes
import sys
from ctypes import byref, c_void_p

import pefile
import tensorflow as tf

kernel = ctypes.windll.kernel32
kernel.GetModuleHandleW.restype = c_void_p


def path_of(module):
    path = ctypes.create_unicode_buffer(1000)
    assert kernel.GetModuleFileNameW(c_void_p(module), path, len(path))
    return path.value


def server_of(function, module):
    """From the address that the loader has put in the module's table of imports."""
    file = pefile.PE(path_of(module), fast_load=True)
    file.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]])
    imports = (each for library in file.DIRECTORY_ENTRY_IMPORT for each in library.imports)
    (slot,) = (each.address for each in imports if each.name == function)
    address = c_void_p.from_address(module + slot - file.OPTIONAL_HEADER.ImageBase)
    server, by_address = c_void_p(), 4
    assert kernel.GetModuleHandleExW(by_address, address, byref(server))
    return path_of(server.value)


if __name__ == "__main__":
    tf.load_op_library(sys.argv[1])
    tensorflow = kernel.GetModuleHandleW("_pywrap_tensorflow_common.dll")
    print("allocates:", server_of(b"malloc", kernel.GetModuleHandleW(sys.argv[1])))
    print("frees:", server_of(b"free", tensorflow))
