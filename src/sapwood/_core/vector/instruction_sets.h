/* The instruction sets that this processor runs. */

#include "kernels.h"

#if defined(SAPWOOD_X86) && defined(_WIN32)
__declspec(dllimport) int __stdcall IsProcessorFeaturePresent(unsigned long);
#define HAS_AVX2 IsProcessorFeaturePresent(40) /* PF_AVX2_INSTRUCTIONS_AVAILABLE */
#define HAS_SSE4 IsProcessorFeaturePresent(37) /* PF_SSE4_1_INSTRUCTIONS_AVAILABLE */
#elif defined(SAPWOOD_X86)
#define HAS_AVX2 __builtin_cpu_supports("avx2")
#define HAS_SSE4 __builtin_cpu_supports("sse4.1")
#endif

enum { MAX_INSTRUCTION_SETS = 3 };

typedef struct {
    const char *name;
    void (*use)(Kernels *);
} InstructionSet;

static int list_instruction_sets(InstructionSet *found) {
    int n = 0;
#if defined(SAPWOOD_X86)
    if (HAS_AVX2) found[n++] = (InstructionSet){"avx2", sapwood_use_avx2};
    if (HAS_SSE4) found[n++] = (InstructionSet){"sse4.1", sapwood_use_sse4};
#elif defined(SAPWOOD_ARM)
    found[n++] = (InstructionSet){"neon", sapwood_use_neon};
#endif
    found[n++] = (InstructionSet){"plain", sapwood_use_plain};
    return n;
}
