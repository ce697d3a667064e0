/* Read before each file, and in place of Microsoft's header of this name. Once the system's headers
 * are in, it makes clang pass for MSVC, so that the branches for MSVC are the ones that are read. */

#pragma once
#pragma clang system_header

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <structmember.h>

#ifdef __aarch64__
#include <arm_neon.h>
#undef __aarch64__
#define _M_ARM64 1
void __prefetch(const void *);
#else
#include <immintrin.h>
#undef __x86_64__
#define _M_X64 100
#endif

#undef __clang__
#undef __has_attribute
#undef __has_builtin
#define _MSC_VER 1940
#define _WIN32 1
#define __STDC_NO_ATOMICS__ 1
#define __forceinline inline
#define __inline inline
#define __declspec(what)
#define __pragma(what)
#define __stdcall

long _InterlockedExchangeAdd(volatile long *, long);
long _InterlockedCompareExchange(volatile long *, long, long);
void *_InterlockedCompareExchangePointer(void *volatile *, void *, void *);

/* Clang's warnings pass these, as their names are reserved. */
#pragma GCC poison __attribute__ __asm__ __asm __typeof__ __typeof __extension__ __restrict__
#pragma GCC poison __inline__ __thread __int128 __int128_t __uint128_t __auto_type
