/* One entry of a Chrome trace's list of events. Its keys come in any order. */
#pragma once
#include "capture/formats/json_tokens.h"

#define TL_CHROME_NO_TIME INT64_MIN

/* A pid or a tid. Text that is a number counts as that number. */
typedef struct {
    int64_t number;
    uint32_t text; /* a name in the catalog, or 0 */
} tl_chrome_id;

typedef struct {
    char phase; /* or 0 */
    bool is_empty;
    uint32_t name, category;
    tl_chrome_id pid, tid;
    int64_t time, duration, thread_duration; /* in nanoseconds, or TL_CHROME_NO_TIME */
    bool has_bad_duration;
    const char *id, *scope; /* may be empty */
    bool id_is_local;       /* to its process */
    tl_event *args;         /* with the category last */
    size_t n_args;
} tl_chrome_event;

typedef struct tl_chrome_parser tl_chrome_parser;

tl_chrome_parser *tl_chrome_parser_new(tl_json *json, tl_catalog *catalog);
void tl_chrome_parser_free(tl_chrome_parser *parser);

/* Reads the next value. The result lives until the next call, and is sound unless `json` failed. */
tl_chrome_event tl_chrome_parse_event(tl_chrome_parser *parser);

static inline const tl_event *tl_chrome_arg(const tl_catalog *catalog, const tl_chrome_event *event,
                                            const char *key)
{
    return tl_find_arg(catalog, event->args, event->n_args, key);
}
