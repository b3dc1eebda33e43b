#include "cli/html/budget.h"

#include "analysis/demangle.h"

enum {
    SHORT_NAME_WIDTH = 80
};

static json_t *cut_text(const char *text)
{
    const size_t length = strnlen(text, LONGEST_TEXT + 1);
    if (length <= LONGEST_TEXT)
        return json_string(text);

    int kept = (int)(g_utf8_find_prev_char(text, text + length) - text);
    return json_sprintf("%.*s…", kept, text);
}

static bool is_id(const char *key)
{
    return g_strv_contains((const char *const[]){"number", "tid", "stream", NULL}, key);
}

/* NOLINTNEXTLINE(misc-no-recursion): the rows are ours, and a few levels deep */
void tame_json(json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        tame_json(json_array_get(value, i));

    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        json_t *member = json_object_iter_value(at);
        if (json_is_integer(member) && is_id(json_object_iter_key(at)))
            json_object_iter_set_new(
                value, at, json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(member)));
        else
            tame_json(member);
    }

    if (json_string_length(value) > LONGEST_TEXT) {
        g_autoptr(json_t) cut = cut_text(json_string_value(value));
        json_string_set(value, json_string_value(cut));
    }
}

char *json_for_script(const json_t *value)
{
    g_autofree char *plain =
        json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    GString *safe = g_string_new(NULL);

    for (const char *at = plain; *at; at++) {
        if (*at == '<')
            g_string_append(safe, "\\u003c");
        else
            g_string_append_c(safe, *at);
    }
    return g_string_free(safe, false);
}

name_table name_table_new(void)
{
    return (name_table){json_array(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void name_table_clear(name_table *names)
{
    json_decref(names->rows);
    g_hash_table_unref(names->indices);
}

page_list page_list_new(name_table *names, int64_t room)
{
    return (page_list){names, room, json_array()};
}

static void pay_for(page_list *list, const json_t *value)
{
    g_autofree char *text = json_for_script(value);
    list->room -= (int64_t)strlen(text) + 1;
}

int page_list_name(page_list *list, const char *name)
{
    name_table *names = list->names;
    void *known;
    if (g_hash_table_lookup_extended(names->indices, name, NULL, &known))
        return GPOINTER_TO_INT(known);

    g_autofree char *plain = tl_demangle(name), *full = g_utf8_make_valid(plain, -1);
    g_autofree char *brief = tl_short_name(name, SHORT_NAME_WIDTH);
    json_t *row = json_pack("[s]", brief);
    if (strcmp(brief, full) != 0)
        json_array_append_new(row, cut_text(full));
    pay_for(list, row);

    const int index = (int)json_array_size(names->rows);
    json_array_append_new(names->rows, row);
    g_hash_table_insert(names->indices, g_strdup(name), GINT_TO_POINTER(index));
    return index;
}

void page_list_add(page_list *list, json_t *row)
{
    g_autoptr(json_t) owned = row;
    if (!owned || page_list_is_full(list))
        return;

    const char *name = json_string_value(json_object_get(owned, "name"));
    if (name)
        json_object_set_new(owned, "name", json_integer(page_list_name(list, name)));
    json_object_del(owned, "demangled");
    tame_json(owned);

    pay_for(list, owned);
    if (!page_list_is_full(list))
        json_array_append(list->rows, owned);
}

json_t *page_list_finish(page_list *list, uint64_t total)
{
    return json_pack("{so sI}", "rows", g_steal_pointer(&list->rows), "total", (json_int_t)total);
}
