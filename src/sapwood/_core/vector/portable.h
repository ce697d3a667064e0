/* What compilers spell in different ways. */

#ifndef SAPWOOD_PORTABLE_H
#define SAPWOOD_PORTABLE_H

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define SAPWOOD_X86
#elif defined(__aarch64__) || defined(_M_ARM64)
#define SAPWOOD_ARM
#endif

#if defined(__GNUC__)
#define ALWAYS_INLINE static inline __attribute__((always_inline, unused))
#define PREFETCH(address) __builtin_prefetch(address)
#define KEEP_LOOP() __asm__("") /* or a short copy becomes a call of memcpy */
#elif defined(_MSC_VER)
#include <intrin.h>
#define ALWAYS_INLINE static __forceinline
#ifdef SAPWOOD_ARM
#define PREFETCH(address) __prefetch(address)
#else
#define PREFETCH(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#endif
#define KEEP_LOOP() ((void)0)
#else
#define ALWAYS_INLINE static inline
#define PREFETCH(address) ((void)(address))
#define KEEP_LOOP() ((void)0)
#endif

/* The high word of the product of a 64-bit and a 32-bit number. */
#if defined(__SIZEOF_INT128__) && defined(__GNUC__)
#define HIGH_PRODUCT(a, b) ((uint64_t)((__uint128_t)(a) * (b) >> 64))
#else
#define HIGH_PRODUCT(a, b) ((((a) >> 32) * (b) + (((a) & 0xFFFFFFFF) * (b) >> 32)) >> 32)
#endif

#endif
