/* The field numbers of xplane.proto, and the names that xprof gives a meaning. */
#pragma once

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
