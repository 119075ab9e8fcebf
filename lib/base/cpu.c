#include "base/cpu.h"

#include <stdlib.h>
#include <string.h>

static bool has_avx2; /* constant once main has started */

#ifdef __x86_64__
#include <cpuid.h>

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/* Not __builtin_cpu_supports: it may not know LZCNT, and a hypervisor traps each of its many
 * questions. */
static bool supports_avx2(void)
{
    enum { SSE_AND_AVX_STATE = 6 };
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (!has_all(c, bit_OSXSAVE | bit_AVX | bit_MOVBE | bit_POPCNT))
        return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if (!has_all(a, SSE_AND_AVX_STATE) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) ||
        !has_all(b, bit_AVX2 | bit_BMI | bit_BMI2))
        return false;
    __cpuid(0x80000001, a, b, c, d);
    return has_all(c, bit_LZCNT);
}

__attribute__((constructor)) static void detect(void)
{
    const char *choice = getenv("MRKIT_CPU");
    has_avx2 = !(choice && strcmp(choice, "baseline") == 0) && supports_avx2();
}
#endif

bool mr_cpu_has_avx2(void)
{
    return has_avx2;
}
