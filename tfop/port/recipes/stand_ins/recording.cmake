# Lets CMake work out a library's variables, globs and conditions, while it only records targets.
# LIBRARY is the library's folder, CALLS is the record, and RECORDED lists the commands to record.
# FINDERS lists its files such as FindTensorFlow.cmake, and HAS_CUDA says whether CUDA is found.
cmake_minimum_required(VERSION 3.10)
project(recording NONE)

foreach(command IN LISTS RECORDED)
  # A function would not know the name that it was called by.
  file(APPEND "${CMAKE_BINARY_DIR}/recorders.cmake" "function(${command})
    file(APPEND \"\${CALLS}\" \"${command};\${CMAKE_CURRENT_SOURCE_DIR};\${ARGV}\\n\")
  endfunction()\n")
endforeach()
include("${CMAKE_BINARY_DIR}/recorders.cmake")

macro(project name)
  set(PROJECT_NAME "${name}")
  foreach(owner PROJECT "${name}")
    set(${owner}_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
    set(${owner}_BINARY_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  endforeach()
endmacro()

# CMake's own modules would look for compilers, or download.
macro(include name)
  get_filename_component(included "${name}" ABSOLUTE)
  find_file(own_module "${name}.cmake" PATHS ${CMAKE_MODULE_PATH} NO_DEFAULT_PATH)
  if(own_module)
    set(included "${own_module}")
  endif()
  unset(own_module CACHE)
  if(EXISTS "${included}" AND NOT IS_DIRECTORY "${included}")
    _include("${included}")
  endif()
endmacro()

# The library's own file for a package may define macros that add targets.
macro(find_package name)
  foreach(finder IN LISTS FINDERS)
    if(finder MATCHES "/Find${name}.cmake$" AND NOT "${name}" STREQUAL CUDA)
      _include("${finder}")
    endif()
  endforeach()
endmacro()

function(add_library name)
  set(flags "${CMAKE_CXX_FLAGS};${CMAKE_CUDA_FLAGS};${CUDA_NVCC_FLAGS}")
  file(APPEND "${CALLS}" "add_library;${CMAKE_CURRENT_SOURCE_DIR};${ARGV}\n"
       "target_compile_options;${CMAKE_CURRENT_SOURCE_DIR};${name};${flags}\n")
  # A setup.py may look for the library.
  file(WRITE "${LIBRARY}/build/lib${name}.so" "")
endfunction()

function(cuda_add_library)
  add_library(${ARGV})
endfunction()

macro(cuda_compile variable)
  set(${variable} ${ARGN})
endmacro()

foreach(package OPENMP OpenMP OpenMP_CXX TENSORFLOW TensorFlow Tensorflow)
  set(${package}_FOUND TRUE)
endforeach()
foreach(variable PYTHON_EXECUTABLE Python_EXECUTABLE Python3_EXECUTABLE)
  set(${variable} python)
endforeach()
set(CUDA_FOUND ${HAS_CUDA})
set(CUDAToolkit_FOUND ${HAS_CUDA})
if(HAS_CUDA)
  set(CMAKE_CUDA_COMPILER nvcc)
endif()
set(CMAKE_CXX_COMPILER_ID GNU)
set(CMAKE_SOURCE_DIR "${LIBRARY}")
set(CMAKE_BINARY_DIR "${LIBRARY}/build")
set(CUDA_VERSION 12.9)
set(CUDA_VERSION_MAJOR 12)
set(OpenMP_CXX_FLAGS -fopenmp)
add_subdirectory("${LIBRARY}" "${LIBRARY}/build")
