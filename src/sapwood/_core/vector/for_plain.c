#include "kernels.h"

#define USE_KERNELS sapwood_use_plain
#include "operations.h"
#include "all_kernels.h"
