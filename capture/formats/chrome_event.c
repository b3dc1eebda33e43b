#include "capture/formats/chrome_event.h"

#include "capture/formats/json_values.h"

/* 146 years, so that no sum or difference of two times overflows. */
#define TIME_LIMIT (INT64_C(1) << 62)

typedef struct {
    tl_text text;
    uint32_t name;
} known_name;

struct tl_chrome_parser {
    tl_json *json;
    tl_catalog *catalog;
    uint32_t category_key;
    GString *scratch;

    /* Of the event in hand. */
    GArray *args;
    GStringChunk *texts;

    known_name recent[512];
};

tl_chrome_parser *tl_chrome_parser_new(tl_json *json, tl_catalog *catalog)
{
    tl_chrome_parser *self = g_new(tl_chrome_parser, 1);
    *self = (tl_chrome_parser){json,
                               catalog,
                               tl_catalog_intern(catalog, tl_text_of(TL_ARG_CATEGORY)),
                               g_string_new(NULL),
                               g_array_new(false, false, sizeof(tl_event)),
                               g_string_chunk_new(512)};
    return self;
}

void tl_chrome_parser_free(tl_chrome_parser *parser)
{
    g_string_free(parser->scratch, true);
    g_array_unref(parser->args);
    g_string_chunk_free(parser->texts);
    g_free(parser);
}

static inline bool is(tl_text text, const char *word)
{
    return tl_text_equal(text, tl_text_of(word));
}

/* A few dozen keys and names make up most of a trace, and a glance at one tells it from the rest.
 */
static uint32_t intern(tl_chrome_parser *self, tl_text text)
{
    if (text.size == 0)
        return 0;

    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t glance =
        ((text.size * 31 + bytes[0]) * 31 + bytes[text.size / 2]) * 31 + bytes[text.size - 1];
    known_name *slot = &self->recent[glance % G_N_ELEMENTS(self->recent)];
    if (!tl_text_equal(slot->text, text)) {
        slot->name = tl_catalog_intern(self->catalog, text);
        slot->text = (tl_text){tl_catalog_name(self->catalog, slot->name), text.size};
    }
    return slot->name;
}

/* A string or a number as it is written. Anything else counts as empty. */
static tl_text read_text(tl_json *json)
{
    tl_json_type type = tl_json_value(json);
    tl_json_skip(json, type);
    return type == TL_JSON_STRING || type == TL_JSON_NUMBER ? json->text : tl_text_of("");
}

static const char *keep_text(tl_chrome_parser *self, tl_text text)
{
    return g_string_chunk_insert_len(self->texts, text.data, (gssize)text.size);
}

static tl_chrome_id read_id(tl_chrome_parser *self)
{
    tl_chrome_id id = {0};
    tl_text text = read_text(self->json);
    if (!tl_json_parse_integer(text, &id.number))
        id.text = intern(self, text);
    return id;
}

static int64_t read_time(tl_json *json)
{
    int64_t ns;
    bool is_sound = tl_json_read_scaled(json, 3, &ns) && ns > -TIME_LIMIT && ns < TIME_LIMIT;
    return is_sound ? ns : TL_CHROME_NO_TIME;
}

static bool open_object(tl_json *json)
{
    tl_json_type type = tl_json_value(json);
    if (type != TL_JSON_OBJECT)
        tl_json_skip(json, type);
    return type == TL_JSON_OBJECT;
}

static tl_text respell(tl_text key)
{
    if (is(key, "Input dims"))
        return tl_text_of("Input Dims");
    if (is(key, "external id"))
        return tl_text_of("External id");
    return is(key, TL_ARG_CATEGORY) ? tl_text_of("args." TL_ARG_CATEGORY) : key;
}

/* The analyses take these as numbers, so a script's quotes around them must not count. */
static bool is_numeric_key(const char *key)
{
    static const char *const keys[] = {
        TL_ARG_CORRELATION,   TL_ARG_BYTES, TL_ARG_FLOPS, TL_ARG_REGISTERS,
        TL_ARG_SHARED_MEMORY, "device",     "stream",     NULL};
    return g_strv_contains(keys, key);
}

static void read_args(tl_chrome_parser *self)
{
    if (!open_object(self->json))
        return;

    while (tl_json_next_key(self->json)) {
        uint32_t key = intern(self, respell(self->json->text));
        tl_event arg = tl_json_read_arg(self->json, self->scratch);
        arg.name = key;
        if (arg.kind == TL_VALUE_TEXT && is_numeric_key(tl_catalog_name(self->catalog, key)))
            tl_json_parse_number(tl_text_of(arg.text), &arg);
        if (tl_event_has_text(&arg))
            arg.text = keep_text(self, tl_text_of(arg.text));
        g_array_append_val(self->args, arg);
    }
}

static void read_id2(tl_chrome_parser *self, tl_chrome_event *event)
{
    if (!open_object(self->json))
        return;

    while (tl_json_next_key(self->json)) {
        event->id_is_local = is(self->json->text, "local");
        event->id = keep_text(self, read_text(self->json));
    }
}

static void read_field(tl_chrome_parser *self, tl_chrome_event *event)
{
    tl_json *json = self->json;
    tl_text key = json->text;

    if (is(key, "ph")) {
        tl_text phase = read_text(json);
        event->phase = (char)(phase.size == 1 && g_ascii_isgraph(*phase.data) ? *phase.data : 0);
    } else if (is(key, "name")) {
        event->name = intern(self, read_text(json));
    } else if (is(key, "cat")) {
        event->category = intern(self, read_text(json));
    } else if (is(key, "pid")) {
        event->pid = read_id(self);
    } else if (is(key, "tid")) {
        event->tid = read_id(self);
    } else if (is(key, "ts")) {
        event->time = read_time(json);
    } else if (is(key, "dur")) {
        event->duration = read_time(json);
        event->has_bad_duration = event->duration == TL_CHROME_NO_TIME;
    } else if (is(key, "tdur")) {
        event->thread_duration = read_time(json);
    } else if (is(key, "args")) {
        read_args(self);
    } else if (is(key, "id")) {
        event->id = keep_text(self, read_text(json));
    } else if (is(key, "id2")) {
        read_id2(self, event);
    } else if (is(key, "scope")) {
        event->scope = keep_text(self, read_text(json));
    } else {
        tl_json_skip(json, tl_json_value(json));
    }
}

tl_chrome_event tl_chrome_parse_event(tl_chrome_parser *parser)
{
    tl_chrome_event event = {.time = TL_CHROME_NO_TIME,
                             .duration = TL_CHROME_NO_TIME,
                             .thread_duration = TL_CHROME_NO_TIME,
                             .id = "",
                             .scope = ""};
    g_array_set_size(parser->args, 0);
    g_string_chunk_clear(parser->texts);
    if (!open_object(parser->json))
        return event;

    for (event.is_empty = true; tl_json_next_key(parser->json); event.is_empty = false)
        read_field(parser, &event);

    if (event.category) {
        tl_event category = {.text = tl_catalog_name(parser->catalog, event.category),
                             .name = parser->category_key,
                             .type = TL_EVENT_ARG,
                             .kind = TL_VALUE_TEXT};
        g_array_append_val(parser->args, category);
    }
    event.args = (tl_event *)parser->args->data;
    event.n_args = parser->args->len;
    return event;
}
