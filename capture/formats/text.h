/* Other people's text, written into JSON and CSV so that it stays text. It must be valid UTF-8. */
#pragma once
#include "capture/catalog.h"

void tl_append_json_string(GString *out, const char *text);

/* With the fewest digits that read back as the same number, and never as an integer. */
void tl_append_real(GString *out, double value);

/* An object. A real that is not finite becomes null. */
void tl_append_args_json(GString *out, const tl_catalog *catalog, const tl_event *args,
                         size_t n_args);

/* One field. What a spreadsheet would run as a formula gets an apostrophe before it. */
void tl_append_csv_text(GString *out, const char *text);
