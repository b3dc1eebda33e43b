/* Which pid and tid an event of a Chrome trace is written with. A device's track, and a thread that
 * a viewer would confuse with another, get a tid that is made up. */
#pragma once
#include "capture/formats/export.h"

typedef struct tl_chrome_rows tl_chrome_rows;

tl_chrome_rows *tl_chrome_rows_new(const tl_catalog *catalog);
/* Appends the events that name the rows and their processes, each after a comma, and frees it. */
void tl_chrome_rows_finish(tl_chrome_rows *self, GString *out);

/* Each gives the two keys as JSON, after a comma. The text lives as long as the rows. */
const char *tl_chrome_thread_row(tl_chrome_rows *self, uint32_t track);
const char *tl_chrome_overlap_row(tl_chrome_rows *self, const tl_span *span);
const char *tl_chrome_step_row(tl_chrome_rows *self, uint32_t track);
