#include "tests/agent/observer.h"

#include "tests/support/check.h"

/* Criterion reports each assertion that holds, which is too slow for millions of messages. */
#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail(__VA_ARGS__);                                                           \
    } while (0)

void assert_wire_string(tl_text text)
{
    for (size_t i = 0; i < text.size; i++)
        REQUIRE((uint8_t)text.data[i] < 0x80, "'%.*s' is not ASCII", (int)text.size, text.data);
    REQUIRE(text.data[text.size] == '\0', "'%.*s' has no NUL", (int)text.size, text.data);
}

void assert_name_string(tl_text text)
{
    assert_wire_string(text);
    REQUIRE(strspn(text.data, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_") == text.size,
            "'%s' is not a name string", text.data);
}

static void free_entity(void *entity)
{
    g_datalist_clear(&((observed_entity *)entity)->tags);
    g_free(entity);
}

static GHashTable *new_guid_table(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, free_value);
}

observer *observer_new(void)
{
    observer *self = g_new(observer, 1);
    *self = (observer){.label_texts = g_ptr_array_new_with_free_func(g_free),
                       .entities = g_ptr_array_new_with_free_func(free_entity),
                       .labels = new_guid_table(NULL),
                       .classes = new_guid_table(NULL),
                       .events = new_guid_table(g_free),
                       .entities_by_guid = new_guid_table(NULL)};
    return self;
}

void observer_free(observer *self)
{
    g_hash_table_unref(self->labels);
    g_hash_table_unref(self->classes);
    g_hash_table_unref(self->events);
    g_hash_table_unref(self->entities_by_guid);
    g_ptr_array_unref(self->label_texts);
    g_ptr_array_unref(self->entities);
    g_free(self);
}

void observer_forget(observer *self)
{
    g_hash_table_remove_all(self->labels);
    g_hash_table_remove_all(self->classes);
    g_hash_table_remove_all(self->entities_by_guid);
}

static bool declare(GHashTable *table, uint64_t guid, void *value)
{
    return g_hash_table_insert(table, g_memdup2(&guid, sizeof guid), value);
}

static void *declared(GHashTable *table, uint64_t guid)
{
    void *value = g_hash_table_lookup(table, &guid);
    REQUIRE(value, "GUID %" PRIx64 " was not declared", guid);
    return value;
}

static void take_tag(observer *self, observed_entity *entity, const char *key, char *text)
{
    if (strcmp(key, "type") == 0)
        entity->type = text;
    else if (strcmp(key, "name") == 0)
        entity->name = text;
    else if (strcmp(key, TL_LOSS_LABEL) == 0)
        self->lost += g_ascii_strtoll(text, NULL, 10);
    else
        g_datalist_set_data(&entity->tags, key, text);

    if (g_strcmp0(entity->type, "inference") == 0)
        entity->name = entity->type;
}

static void take_link(const observed_entity *head, const char *relation, observed_entity *tail)
{
    if (strcmp(relation, "child") == 0)
        tail->parent = head;
    if (g_strcmp0(head->type, "workload") == 0 || g_strcmp0(tail->type, "workload") == 0)
        tail->name = head->name;
}

static void take_event(observed_entity *entity, const char *class, const tl_message *event)
{
    if (strcmp(class, "start_of_life") == 0) {
        REQUIRE(!entity->start, "%s starts twice", entity->name);
        entity->start = event->event.timestamp;
        entity->start_thread = event->event.thread;
    } else {
        REQUIRE(entity->start && !entity->end, "%s ends out of turn", entity->name);
        entity->end = event->event.timestamp;
        entity->end_thread = event->event.thread;
    }
}

static void take_relationship(observer *self, const tl_message *message)
{
    const uint64_t tail = message->relationship.tail, attribute = message->relationship.attribute;
    observed_entity *head = declared(self->entities_by_guid, message->relationship.head);

    if (message->relationship.type == TL_RELATION_LABEL) {
        take_tag(self, head, declared(self->labels, attribute), declared(self->labels, tail));
    } else if (message->relationship.type == TL_RELATION_RETENTION) {
        take_link(head, declared(self->labels, attribute), declared(self->entities_by_guid, tail));
    } else {
        assert_equal(message->relationship.type, TL_RELATION_EXECUTION);
        take_event(head, declared(self->classes, attribute), declared(self->events, tail));
        g_hash_table_remove(self->events, &tail);
    }
}

static void take_message(observer *self, const tl_message *message)
{
    if (message->type == TL_MESSAGE_LABEL) {
        assert_wire_string(message->label);
        char *text = g_strdup(message->label.data);
        g_ptr_array_add(self->label_texts, text);
        declare(self->labels, message->guid, text);
    } else if (message->type == TL_MESSAGE_ENTITY) {
        observed_entity *entity = g_new0(observed_entity, 1);
        g_ptr_array_add(self->entities, entity);
        REQUIRE(declare(self->entities_by_guid, message->guid, entity),
                "two entities share a GUID");
    } else if (message->type == TL_MESSAGE_EVENT_CLASS) {
        declare(self->classes, message->guid, declared(self->labels, message->class_name));
    } else if (message->type == TL_MESSAGE_EVENT) {
        declare(self->events, message->guid, g_memdup2(message, sizeof *message));
    } else {
        take_relationship(self, message);
    }
}

void observer_take(observer *self, tl_reader body)
{
    while (body.left > 0) {
        tl_message message;
        tl_problem problem = tl_message_decode(&body, TL_THREAD_ID_SIZE, &message);
        REQUIRE(!problem, "%s", problem);
        self->n_messages[message.type]++;
        take_message(self, &message);
    }
}

static bool is_finished_span(const observed_entity *entity, const char *name)
{
    return entity->end && g_strcmp0(entity->name, name) == 0;
}

int64_t observer_count(const observer *self, const char *name)
{
    int64_t count = 0;
    for (guint i = 0; i < self->entities->len; i++)
        count += is_finished_span(self->entities->pdata[i], name);
    return count;
}

const observed_entity *observer_span(const observer *self, const char *name, int64_t index)
{
    for (guint i = 0; i < self->entities->len; i++)
        if (is_finished_span(self->entities->pdata[i], name) && index-- == 0)
            return self->entities->pdata[i];
    cr_assert_fail("too few spans are named '%s'", name);
    abort();
}

const char *observed_tag(const observed_entity *entity, const char *key)
{
    GData *tags = entity->tags;
    return g_datalist_get_data(&tags, key);
}
