/* Turns the tokenizer's values into the model's. Each function reads one whole value. */
#pragma once
#include "capture/formats/json_tokens.h"

/* A number, quoted or not, times 10^`decimals` and rounded, with no double on the way. False if it
 * is no number, or too large. */
bool tl_json_read_scaled(tl_json *json, int decimals, int64_t *ret);

/* The same for text, if it is a number and a whole one. */
bool tl_json_parse_integer(tl_text text, int64_t *ret);

/* Gives `arg` the value of text that is a finite number, or else leaves it alone. */
void tl_json_parse_number(tl_text text, tl_event *arg);

/* Sets `out` to the value as valid JSON with no space in it. */
void tl_json_read_compact(tl_json *json, GString *out);

/* An argument with no name. Its text lasts until the next use of `json` or `scratch`. */
tl_event tl_json_read_arg(tl_json *json, GString *scratch);
