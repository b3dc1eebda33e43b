/* A frame as lines of text. Columns have fixed widths, so that nothing jumps between frames. */
#pragma once
#include "cli/table.h"

typedef enum {
    LINE_PLAIN,
    LINE_SUMMARY,
    LINE_WARNING,
    LINE_TITLES,
} line_style;

typedef struct {
    char *text; /* printable */
    line_style style;
    int sorted_at, sorted_width; /* in titles: where the column is that the rows are sorted by */
} top_line;

typedef struct {
    size_t width;
    size_t height;   /* or 0 for no limit */
    size_t max_rows; /* in each table; or 0 for no limit */
    char sort_key;
} top_layout;

/* top_line */
GArray *top_lay_out(const json_t *frame, const top_layout *layout);

/* The key that sorts by the column with that title, in any case; or 0. */
char top_sort_key_named(const char *title);
bool top_is_sort_key(int key);
