/* A capture that a test makes up, event by event. It is a source, which never skips anything. */
#pragma once
#include "capture/walk.h"
#include "tests/support/sandbox.h"

typedef struct {
    tl_source source;
    GArray *batches; /* tl_batch */
    guint next;
} script;

void script_free(script *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(script, script_free)

/* Its ticks are nanoseconds, from 0 at a wall time in 2026. */
script *script_new(void);
uint32_t script_thread(script *self, int32_t pid, int64_t tid, const char *name);
uint32_t script_stream(script *self, int32_t pid, int32_t device, int64_t stream);
uint32_t script_counter(script *self, uint32_t process, const char *name, bool is_double);
uint32_t script_name(script *self, const char *text);

/* Text in arguments is not copied. */
void script_add(script *self, uint32_t track, const tl_event *events, size_t count);
void script_sample(script *self, tl_sample sample);
#define SCRIPT(self, track, ...)                                                                   \
    script_add(self, track, (tl_event[]){__VA_ARGS__},                                             \
               sizeof((tl_event[]){__VA_ARGS__}) / sizeof(tl_event))

/* For SCRIPT(), where the script is named `made`. */
#define BEGIN_AS(kind, time, text)                                                                 \
    {                                                                                              \
        {time}, {script_name(made, text)}, TL_EVENT_BEGIN, kind                                    \
    }
#define BEGIN(time, text) BEGIN_AS(TL_KIND_HOST, time, text)
#define END(time)                                                                                  \
    {                                                                                              \
        {time}, {0}, TL_EVENT_END                                                                  \
    }
#define ARG(key, value)                                                                            \
    {                                                                                              \
        {value}, {script_name(made, key)}, TL_EVENT_ARG, TL_VALUE_INT                              \
    }
#define TEXT_ARG(key, value)                                                                       \
    {                                                                                              \
        {.text = (value)}, {script_name(made, key)}, TL_EVENT_ARG, TL_VALUE_TEXT                   \
    }
#define STEP(time, number)                                                                         \
    {{time}, {0}, TL_EVENT_STEP_BEGIN},                                                            \
    {                                                                                              \
        {number}, {0}, TL_EVENT_STEP_NUMBER                                                        \
    }
#define STEP_END(time)                                                                             \
    {                                                                                              \
        {time}, {0}, TL_EVENT_STEP_END                                                             \
    }
#define DETACH(id)                                                                                 \
    {                                                                                              \
        {0}, {id}, TL_EVENT_DETACH                                                                 \
    }
#define ASYNC_END(time, id)                                                                        \
    {                                                                                              \
        {time}, {id}, TL_EVENT_ASYNC_END                                                           \
    }
#define EVENT(type, value)                                                                         \
    {                                                                                              \
        {value}, {0}, TL_EVENT_##type                                                              \
    }

/* A span of that length every 10 ns, 100 times, each a batch. */
script *script_ticking(int64_t length);

/* Events of every type, and samples, in two processes whose pids follow from the seed. */
script *script_random(uint32_t seed, size_t n_batches);
int64_t script_end_time(const script *self);

/* As a .tap file. With `batches_a_flush` above 0, it has so small blocks. */
void script_save(script *self, const char *path, guint batches_a_flush);
/* Each is an input of the one writer, and they take turns. */
void scripts_save(script **scripts, size_t count, const char *path, guint batches_a_flush);

/* It must open. */
tl_source *open_source(const char *path);
