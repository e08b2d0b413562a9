// A module map cannot search for a header, but an include can.
#include "tensorflow/c/c_api.h"
