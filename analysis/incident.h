/* Where the time went in the span or step that set off a trigger. */
#pragma once
#include "capture/walk.h"

typedef struct {
    int64_t duration;
    bool is_open; /* so that is only how long it had run */

    /* What has the most self time in it; 0 if that is the span or step itself. */
    uint32_t inner_name;
    int64_t inner_time;

    /* A span of another thread that took about the same time, as the holder of a lock would. */
    uint32_t other_name, other_track;
    int64_t other_time; /* 0 if there is none */
} tl_incident_cause;

/* False unless the capture has that span or step. It ignores the source's filter. */
bool tl_explain_incident(tl_source *source, const tl_incident *incident, tl_incident_cause *ret);
