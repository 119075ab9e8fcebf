#include "base/cpu.h"

#include <stdlib.h>
#include <string.h>

static bool has_avx2; /* constant once main has started */

#ifdef __x86_64__
__attribute__((constructor)) static void detect(void)
{
    const char *choice = getenv("MRKIT_CPU");
    __builtin_cpu_init();
    has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
               __builtin_cpu_supports("bmi2") && !(choice && strcmp(choice, "baseline") == 0);
}
#endif

bool mr_cpu_has_avx2(void)
{
    return has_avx2;
}
