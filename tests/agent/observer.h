/* What a viewer would make of timeline packets. It fails the test on text that the wire forbids,
 * and on a GUID that is used before this capture has declared it. */
#pragma once
#include "protocol/timeline.h"

#include <glib.h>

typedef struct observed_entity {
    const char *type, *name; /* a workload has its layer's name, and an execution its workload's */
    const struct observed_entity *parent;
    GData *tags;
    uint64_t start, end; /* 0 if it has not come */
    uint64_t start_thread, end_thread;
} observed_entity;

typedef struct {
    int64_t n_messages[TL_MESSAGE_TYPE_COUNT]; /* repeats included */
    int64_t lost;
    GPtrArray *label_texts; /* in order of arrival */
    GPtrArray *entities;    /* likewise */
    GHashTable *labels, *classes, *events, *entities_by_guid;
} observer;

observer *observer_new(void);
void observer_free(observer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(observer, observer_free)

void observer_take(observer *self, tl_reader body);

/* As gatord between captures: what was declared must be declared again. The tallies stay. */
void observer_forget(observer *self);

/* Of the finished spans of that name. Steps are named "inference". */
int64_t observer_count(const observer *self, const char *name);
const observed_entity *observer_span(const observer *self, const char *name, int64_t index);
const char *observed_tag(const observed_entity *entity, const char *key);

/* Fails the test unless the text ends in a NUL and is ASCII, or a name string. */
void assert_wire_string(tl_text text);
void assert_name_string(tl_text text);
