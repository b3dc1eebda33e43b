/* The field numbers of xplane.proto, and the names that xprof gives a meaning. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

// clang-format off
enum { XSPACE_PLANE = 1, XSPACE_ERROR, XSPACE_WARNING, XSPACE_HOSTNAME };
enum { XPLANE_ID = 1, XPLANE_NAME, XPLANE_LINE, XPLANE_EVENT_METADATA, XPLANE_STAT_METADATA,
       XPLANE_STAT };
enum { XLINE_ID = 1, XLINE_NAME, XLINE_TIMESTAMP_NS, XLINE_EVENT, XLINE_DISPLAY_NAME = 11 };
enum { XEVENT_METADATA_ID = 1, XEVENT_OFFSET_PS, XEVENT_DURATION_PS, XEVENT_STAT,
       XEVENT_OCCURRENCES };
enum { XSTAT_METADATA_ID = 1, XSTAT_DOUBLE, XSTAT_UINT, XSTAT_INT, XSTAT_TEXT, XSTAT_BYTES,
       XSTAT_REF, XSTAT_GZIP };
enum { XMETADATA_ID = 1, XMETADATA_NAME, XMETADATA_DISPLAY_NAME = 4, XMETADATA_STAT };
enum { XMAP_KEY = 1, XMAP_VALUE };
// clang-format on

#define XSPACE_HOST_PLANE "/host:CPU"
#define XSPACE_GPU_PLANE_PREFIX "/device:GPU:"
#define XSPACE_TASK_PLANE "Task Environment"

/* Lines with ids from here on repeat the time of other lines. The first holds the steps. */
#define XSPACE_FIRST_DERIVED_LINE 0xdeadbeefU
#define XSPACE_DERIVED_LINES 1024

static inline bool tl_xline_is_derived(int64_t id)
{
    return id >= INT32_MIN && id <= UINT32_MAX &&
           (uint32_t)id - XSPACE_FIRST_DERIVED_LINE < XSPACE_DERIVED_LINES;
}

/* Times lie within this of 0, so that no sum or difference of them overflows. */
#define XSPACE_MAX_PS (INT64_MAX / 4)

/* Stats of tapline's own, with which an export reads back as it was. */
#define XSPACE_OWN_IS_GROUPED "tapline_is_grouped" /* of the task's plane, in every export */
#define XSPACE_OWN_KIND "tapline_kind"             /* of metadata, whose display name is the name */
#define XSPACE_OWN_THREAD "tapline_thread"         /* of a step: the id of its thread's line */
#define XSPACE_OWN_FATE "tapline_unfinished"
#define XSPACE_OWN_STEP_KIND "step"
#define XSPACE_OWN_OPEN_FATE "open"

/* xprof stretches a step over any event on a GPU's plane, so what is not work lies in a plane of
 * this name, on lines with the ids of their streams. */
#define XSPACE_OWN_RANGES_PLANE_PREFIX "/device:CUSTOM:Ranges and waits of GPU:"
