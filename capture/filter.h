/* Which part of a capture a walk visits. Every command that reads one filters through this. */
#pragma once
#include "capture/index.h"

struct tl_filter {
    int64_t from, until; /* what starts at `from` or later, and before `until`; in ticks */

    bool by_step; /* needs an index */
    int64_t first_step, last_step;

    bool by_pid;
    int32_t pid;

    const char *name; /* a glob for spans and counters, or NULL */

    const tl_index *index; /* with one, spans are given their steps and launches; may be NULL */
};

#define TL_EVERYTHING ((tl_filter){INT64_MIN, INT64_MAX})

/* A filter at work on one source. It remembers what each name came to. */
typedef struct {
    const tl_filter *filter;
    const tl_catalog *catalog;
    GArray *name_verdicts, *counter_verdicts;
} tl_sieve;

tl_sieve tl_sieve_new(const tl_filter *filter, const tl_catalog *catalog);
void tl_sieve_clear(tl_sieve *sieve);

/* Also places the span, if there is an index. It needs no `end`. */
bool tl_sieve_passes_span(tl_sieve *sieve, tl_span *span);
bool tl_sieve_passes_step(const tl_sieve *sieve, const tl_step *step);
bool tl_sieve_passes_sample(tl_sieve *sieve, const tl_sample *sample);

/* For loss and waits. */
bool tl_sieve_passes_moment(const tl_sieve *sieve, uint32_t process, int64_t time);

/* Whether `text` matches, or is the glob itself: names such as "f(int[2])" make poor globs. A NULL
 * glob passes all. `verdicts` is an array of cleared bytes that remembers the answer by `index`. */
bool tl_glob_passes(const char *glob, GArray *verdicts, uint32_t index, const char *text);
