/* The workload on LTTng-UST tracepoints. _LGPL_SOURCE inlines the RCU read side (its fast mode). */
#define _LGPL_SOURCE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_tp.h"

#define WL_BEGIN(g, l) lttng_ust_tracepoint(bench, begin, WL_ID(g, l))
#define WL_END(g, l) lttng_ust_tracepoint(bench, end)
#include "workload.h"

int main(int argc, char **argv)
{
    return wl_main(argc, argv);
}
