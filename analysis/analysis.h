/* All that a report tells, and the order in which to work it out.
 *
 * The summary streams. The analyses that relate tracks need the spans in memory, which they get for
 * a capture that is imported, has a device, or is small. Of a large one with none of that, only the
 * steps around the median one are broken down, so that its memory stays flat. */
#pragma once
#include "analysis/breakdown.h"
#include "analysis/gpu.h"
#include "analysis/incident.h"
#include "analysis/kernels.h"
#include "analysis/op_metrics.h"
#include "analysis/roofline.h"
#include "analysis/slowest.h"
#include "analysis/tf_functions.h"

typedef struct {
    bool as_tensorflow;                /* see tl_rules */
    double peak_tflops, peak_gb_per_s; /* in place of the device's own, unless 0 */
} tl_analysis_options;

/* Times are in the source's ticks. Lists may be empty, and other pointers NULL where it says so. */
typedef struct {
    tl_source *source;
    tl_rules rules;
    tl_filter filter; /* the source's, with an index: for further walks */
    tl_summary *summary;

    const tl_device *device; /* the busiest, or the first; may be NULL */
    tl_peaks peaks;
    bool are_peaks_given; /* so that they hold for host ops too */

    tl_step_comparison *comparison; /* NULL without steps */
    tl_breakdown *breakdown;        /* may be NULL */
    tl_gpu *gpu;                    /* NULL without device work */
    tl_op_metrics host_ops, device_ops;
    GPtrArray *kernels, *tf_functions, *roofline;

    bool has_cause; /* of the slow span or step that a trigger saved it for */
    tl_incident_cause cause;

    tl_index *own_index;
    tl_table *table;
} tl_analysis;

/* Borrows `source`. */
tl_analysis *tl_analyse(tl_source *source, tl_analysis_options options);
void tl_analysis_free(tl_analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_analysis, tl_analysis_free)
