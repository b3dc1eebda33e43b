/* The JSON form of what more than one command prints. The caller owns each result. */
#pragma once
#include "capture/walk.h"
#include "cli/table.h"
#include "protocol/control.h"

json_t *process_rows(const Ctl__Reply *reply);
json_t *capture_row(const Ctl__Capture *capture);
json_t *capture_rows(const Ctl__Reply *reply);

/* The reply's one capture, with its processes. */
json_t *recording_row(const Ctl__Reply *reply);

json_t *counter_row(const tl_counter *counter, int pid);

/* What a capture holds, and what it lacks. */
json_t *totals_row(const tl_source *source, const tl_totals *totals);

/* On standard error, if a recording has lost anything. */
void warn_about_capture(const Ctl__Capture *capture);
