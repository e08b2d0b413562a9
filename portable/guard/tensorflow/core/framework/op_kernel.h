#include "needs_native_abi.h"
