#include "kernels.h"

#ifdef SAPWOOD_ARM
#define USE_KERNELS sapwood_use_neon
#include "operations_neon.h"
#include "all_kernels.h"
#endif
