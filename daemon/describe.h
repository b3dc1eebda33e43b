#pragma once
#include "daemon/process.h"
#include "protocol/control.h"

/* The caller frees the result with tl_message_free(). */
Ctl__Process *describe_process(process *subject, bool with_counters);
