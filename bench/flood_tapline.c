/* The workload on tapline's scoped spans. */
#include <tapline.h>

#define WL_BEGIN(g, l) TAPLINE_SPAN(WL_NAME(g, l))
#define WL_END(g, l) (void)0
#include "workload.h"

int main(int argc, char **argv)
{
    tapline_init();
    return wl_main(argc, argv);
}
