#include "daemon/loop.h"

#include "common/clock.h"

#include <glib.h>

struct timer {
    uv_timer_t handle;
    loop_callback *callback;
};

struct watch {
    uv_poll_t handle;
    loop_callback *callback;
};

static void free_handle(uv_handle_t *handle)
{
    g_free(handle);
}

static void on_timer(uv_timer_t *handle)
{
    ((timer *)handle)->callback(handle->data);
}

timer *timer_new(loop_callback *callback, void *context)
{
    timer *self = g_new0(timer, 1);
    uv_timer_init(uv_default_loop(), &self->handle);
    self->handle.data = context;
    self->callback = callback;
    return self;
}

void timer_free(timer *self)
{
    if (self)
        uv_close((uv_handle_t *)&self->handle, free_handle);
}

/* The loop's idea of the time is left as it is. A timer that sets itself for later than that cannot
 * fire again before the sockets have had their turn. */
void timer_set(timer *self, int64_t delay)
{
    uint64_t ms = delay > 0 ? (uint64_t)((delay - 1) / TL_MS + 1) : 0;
    uv_timer_start(&self->handle, on_timer, ms, 0);
}

void timer_stop(timer *self)
{
    uv_timer_stop(&self->handle);
}

static void on_ready(uv_poll_t *handle, int status, int events)
{
    (void)status, (void)events; /* the next read or write tells the same */
    ((watch *)handle)->callback(handle->data);
}

watch *watch_new(int fd, loop_callback *callback, void *context)
{
    watch *self = g_new0(watch, 1);
    int r = uv_poll_init(uv_default_loop(), &self->handle, fd);
    if (r < 0)
        g_error("cannot watch a socket: %s", uv_strerror(r));
    self->handle.data = context;
    self->callback = callback;
    return self;
}

void watch_free(watch *self)
{
    if (self)
        uv_close((uv_handle_t *)&self->handle, free_handle);
}

void watch_set(watch *self, int events)
{
    uv_poll_start(&self->handle, events, on_ready);
}
