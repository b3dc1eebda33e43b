/* Small helpers over libuv's default loop, on which all but the heartbeat and snapshots run.
 * Timers and watches own their handles, so their owners can be freed at once. */
#pragma once
#include <stdint.h>
#include <uv.h>

typedef void loop_callback(void *context);

typedef struct timer timer;
timer *timer_new(loop_callback *callback, void *context);
void timer_free(timer *self);               /* accepts NULL */
void timer_set(timer *self, int64_t delay); /* once, in nanoseconds; replaces any earlier setting */
void timer_stop(timer *self);

/* Calls back when `fd` is ready for `events` (UV_READABLE, UV_WRITABLE) or has failed. */
typedef struct watch watch;
watch *watch_new(int fd, loop_callback *callback, void *context);
void watch_free(watch *self); /* before its descriptor is closed; accepts NULL */
void watch_set(watch *self, int events);
