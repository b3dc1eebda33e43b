/* The counter directory: what a client can count. */
#pragma once
#include "protocol/packet.h"

typedef struct {
    uint16_t uid, cores;
    tl_text name;
} tl_pipe_device;

typedef struct {
    uint16_t uid;
    uint16_t count; /* how many of its counters can be on together */
    tl_text name;
} tl_pipe_counter_set;

enum {
    TL_PIPE_DELTA,
    TL_PIPE_ABSOLUTE
};
enum {
    TL_PIPE_LINEAR,
    TL_PIPE_STEP
};

typedef struct {
    uint16_t uid, max_uid;        /* core k of a per-core counter is uid + k */
    uint16_t device, counter_set; /* 0 is none */
    uint16_t class, interpolation;
    double multiplier;
    tl_text name, description, units;
} tl_pipe_counter;

/* Its counters are the next `n_counters` of the directory's. */
typedef struct {
    tl_text name;
    size_t n_counters;
} tl_pipe_category;

typedef struct {
    tl_pipe_device *devices;
    tl_pipe_counter_set *sets;
    tl_pipe_category *categories;
    tl_pipe_counter *counters;
    size_t n_devices, n_sets, n_categories, n_counters;
} tl_directory;

void tl_directory_encode(tl_buffer *out, const tl_directory *directory);

/* The caller clears *ret, also after a failure. */
tl_problem tl_directory_decode(tl_reader body, tl_directory *ret);
void tl_directory_clear(tl_directory *directory);
#define tl_auto_directory __attribute__((cleanup(tl_directory_clear))) tl_directory

/* Both must be sorted by uid, as they are after decoding. NULL if there is none. */
const tl_pipe_device *tl_directory_device(const tl_directory *directory, uint16_t uid);
const tl_pipe_counter_set *tl_directory_set(const tl_directory *directory, uint16_t uid);
