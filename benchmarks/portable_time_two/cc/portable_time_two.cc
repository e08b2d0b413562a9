#include "portable_time_two.h"

PORTABLE_OP(kTimeTwo);
