/* A pull tokenizer for JSON of any length. We have our own because traces need three things at
 * once, and no packaged C library has them: streaming; the text of numbers, since times have more
 * digits than a double; and tolerance, since Kineto prints its JSON rather than serialising it.
 *
 * Beyond JSON it takes raw control characters, bytes that are not UTF-8 and lone backslashes in
 * strings; N/A, inf and nan as values; and a comma before a closing bracket. Failure sticks: every
 * later call finds nothing, so a caller's loops end by themselves. */
#pragma once
#include "capture/byte_stream.h"

enum {
    TL_JSON_MAX_DEPTH = 200,
    TL_JSON_MAX_TOKEN = 64 << 20,
};

typedef enum {
    TL_JSON_NOTHING, /* it has failed */
    TL_JSON_OBJECT,  /* these two have only been opened */
    TL_JSON_ARRAY,
    TL_JSON_STRING, /* or one of the bare words that JSON lacks */
    TL_JSON_NUMBER,
    TL_JSON_LITERAL, /* true, false or null */
} tl_json_type;

typedef struct {
    /* Of the last key or value, until the next call. A string is valid UTF-8 and ends in a NUL. */
    tl_text text;
    char *failure; /* what and where, or NULL */

    tl_byte_stream *stream;
    char *buffer, *next, *end; /* *end is NUL */
    size_t capacity;
    uint64_t buffer_offset, line;
    GString *decoded;
    int n_objects, n_arrays; /* that are open */
    bool needs_comma, needs_colon, follows_string, is_at_end;
} tl_json;

/* Whether a file that starts so is meant to be a JSON object or array. */
bool tl_json_sniff(tl_text head);

tl_json tl_json_start(tl_byte_stream *stream);
void tl_json_clear(tl_json *json);

/* Inside an object or an array: true if a value comes next, and false once it has closed. */
bool tl_json_next_key(tl_json *json);
bool tl_json_next_element(tl_json *json);
tl_json_type tl_json_value(tl_json *json);

/* Passes the rest of the value that tl_json_value() has just begun. */
void tl_json_skip(tl_json *json, tl_json_type type);

/* Between an array's elements: whether the text ends here, with or without a comma. */
bool tl_json_ends_here(tl_json *json);
void tl_json_expect_end(tl_json *json);

/* After a failure inside an element of an array, which had `n_objects` and `n_arrays` open around
 * it: if a quote in a string could be the cause, and the element's end can be found, goes on from
 * there. */
bool tl_json_recover(tl_json *json, int n_objects, int n_arrays);

/* The end of the JSON number that `text` starts with, or NULL. */
const char *tl_json_after_number(const char *text);

static inline uint64_t tl_json_offset(const tl_json *json)
{
    return json->buffer_offset + (uint64_t)(json->next - json->buffer);
}
