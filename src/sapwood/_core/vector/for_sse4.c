#include "kernels.h"

#ifdef SAPWOOD_X86
#include <immintrin.h>

/* MSVC allows any instruction set's intrinsics without being told. */
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("sse4.1"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("sse4.1")
#endif

#define WIDTH 4
#define USE_KERNELS sapwood_use_sse4
#include "operations_x86.h"
#include "all_kernels.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
