/* The workload with no tracer: the baseline that every other figure has subtracted. */
#define WL_BEGIN(g, l) (void)0
#define WL_END(g, l) (void)0
#include "workload.h"

int main(int argc, char **argv)
{
    return wl_main(argc, argv);
}
