#include "capture/catalog.h"

#include "capture/hash.h"

tl_catalog *tl_catalog_new(void)
{
    tl_catalog *catalog = g_new(tl_catalog, 1);
    *catalog = (tl_catalog){
        .names = g_ptr_array_new(),
        .processes = g_ptr_array_new_with_free_func(tl_message_free),
        .tracks = g_ptr_array_new_with_free_func(tl_message_free),
        .counters = g_ptr_array_new_with_free_func(tl_message_free),
        .facts = g_ptr_array_new_with_free_func(tl_message_free),
        .notes = g_ptr_array_new_with_free_func(tl_message_free),
        .devices = g_ptr_array_new_with_free_func(tl_message_free),
        .texts = g_string_chunk_new(4096),
        .key = g_string_new(NULL),
        .interned = g_hash_table_new(tl_str_hash, g_str_equal),
    };
    tl_catalog_intern(catalog, tl_text_of(""));
    return catalog;
}

void tl_catalog_free(tl_catalog *catalog)
{
    GPtrArray *lists[] = {catalog->names, catalog->processes, catalog->tracks, catalog->counters,
                          catalog->facts, catalog->notes,     catalog->devices};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_hash_table_unref(catalog->interned);
    g_string_free(catalog->key, true);
    g_string_chunk_free(catalog->texts);
    g_free(catalog);
}

static uint32_t append_valid_name(tl_catalog *catalog, const char *text)
{
    g_ptr_array_add(catalog->names, g_string_chunk_insert(catalog->texts, text));
    return catalog->names->len - 1;
}

uint32_t tl_catalog_append_name(tl_catalog *catalog, tl_text text)
{
    g_autofree char *valid = g_utf8_make_valid(text.data, (gssize)text.size);
    return append_valid_name(catalog, valid);
}

uint32_t tl_catalog_intern(tl_catalog *catalog, tl_text text)
{
    /* Importers come here for every event, so a known name costs no allocation. */
    void *known;
    g_string_append_len(g_string_truncate(catalog->key, 0), text.data, (gssize)text.size);
    if (g_hash_table_lookup_extended(catalog->interned, catalog->key->str, NULL, &known))
        return GPOINTER_TO_UINT(known);

    g_autofree char *valid = g_utf8_make_valid(text.data, (gssize)text.size);
    if (g_hash_table_lookup_extended(catalog->interned, valid, NULL, &known))
        return GPOINTER_TO_UINT(known);

    uint32_t name = append_valid_name(catalog, valid);
    g_hash_table_insert(catalog->interned, catalog->names->pdata[name], GUINT_TO_POINTER(name));
    return name;
}

GBytes *tl_message_pack(const void *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *bytes = g_malloc(size + 1);
    return g_bytes_new_take(bytes, protobuf_c_message_pack(message, bytes));
}

static void make_text_valid(ProtobufCMessage *message)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        char **text = G_STRUCT_MEMBER_P(message, field->offset);
        bool is_plain_text = field->type == PROTOBUF_C_TYPE_STRING &&
                             field->label != PROTOBUF_C_LABEL_REPEATED &&
                             !(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF);
        if (is_plain_text && !g_utf8_validate(*text, -1, NULL)) {
            g_autofree char *invalid = *text;
            *text = g_utf8_make_valid(invalid, -1);
        }
    }
}

void *tl_message_copy(const void *message)
{
    g_autoptr(GBytes) packed = tl_message_pack(message);
    ProtobufCMessage *copy =
        protobuf_c_message_unpack(((const ProtobufCMessage *)message)->descriptor, NULL,
                                  g_bytes_get_size(packed), g_bytes_get_data(packed, NULL));
    if (!copy)
        g_error("out of memory");
    make_text_valid(copy);
    return copy;
}

void tl_message_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

void tl_catalog_put(GPtrArray *list, uint32_t index, const void *message)
{
    void *copy = tl_message_copy(message);
    if (index == list->len) {
        g_ptr_array_add(list, copy);
    } else {
        tl_message_free(list->pdata[index]);
        list->pdata[index] = copy;
    }
}

uint32_t tl_catalog_add(GPtrArray *list, const void *message)
{
    tl_catalog_put(list, list->len, message);
    return list->len - 1;
}

const tl_event *tl_find_arg(const tl_catalog *catalog, const tl_event *args, size_t n_args,
                            const char *key)
{
    for (size_t i = 0; i < n_args; i++) {
        const char *name = tl_catalog_name(catalog, args[i].name);
        if (*name == *key && strcmp(name, key) == 0)
            return &args[i];
    }
    return NULL;
}

bool tl_arg_integer(const tl_event *arg, int64_t *ret)
{
    if (!arg || (arg->kind != TL_VALUE_INT && arg->kind != TL_VALUE_UINT))
        return false;
    *ret = arg->integer;
    return true;
}

const char *tl_arg_text(const tl_event *arg)
{
    return arg && tl_event_has_text(arg) ? arg->text : NULL;
}

const char *tl_catalog_span_name(const tl_catalog *catalog, uint32_t name)
{
    const char *text = tl_catalog_name(catalog, name);
    return *text ? text : "<Unnamed>";
}

const char *tl_span_kind_name(tl_span_kind kind)
{
    static const char *const names[TL_KIND_COUNT] = {
        [TL_KIND_HOST] = "host",       [TL_KIND_INSTANT] = "instant",   [TL_KIND_LOST] = "lost",
        [TL_KIND_ASYNC] = "async",     [TL_KIND_API] = "api",           [TL_KIND_KERNEL] = "kernel",
        [TL_KIND_MEMCPY] = "memcpy",   [TL_KIND_MEMSET] = "memset",     [TL_KIND_SYNC] = "sync",
        [TL_KIND_DERIVED] = "derived", [TL_KIND_PROFILER] = "profiler",
    };
    return names[kind];
}

char *tl_counter_title(const tl_counter *counter)
{
    GString *title = g_string_new(counter->category);
    g_string_append_printf(title, "%s%s", title->len ? "/" : "", counter->name);
    if (*counter->device)
        g_string_append_printf(title, " on %s", counter->device);
    if (*counter->counter_set)
        g_string_append_printf(title, " in %s", counter->counter_set);
    if (counter->core >= 0)
        g_string_append_printf(title, " [%d]", counter->core);
    return g_string_free(title, false);
}
