#include "tests/xspace/reading.h"

#include "capture/formats/xspace.h"

static void keep_span(void *context, const tl_span *span)
{
    reading *self = context;
    if (span->fate == TL_FATE_DETACHED)
        return;

    tl_event *args = g_memdup2(span->args, span->n_args * sizeof *args);
    for (uint32_t i = 0; i < span->n_args; i++) {
        if (tl_event_has_text(&args[i])) {
            args[i].text = g_strdup(args[i].text);
            g_ptr_array_add(self->copies, (char *)args[i].text);
        }
    }
    g_ptr_array_add(self->copies, args);

    tl_span kept = *span;
    kept.parents = NULL;
    kept.args = args;
    tl_index_place(self->index, &kept);
    g_array_append_val(self->spans, kept);
}

reading *read_source(tl_source *source)
{
    cr_assert_not_null(source);
    reading *self = g_new(reading, 1);
    *self = (reading){source, tl_index_build(source), g_array_new(false, false, sizeof(tl_span)),
                      .copies = g_ptr_array_new_with_free_func(g_free)};
    self->steps = tl_index_steps(self->index);
    tl_walk(source, &(tl_visitor){keep_span, .context = self});
    return self;
}

reading *read_file(const char *path)
{
    return read_source(tl_source_open(path, NULL, NULL));
}

reading *read_built(xspace *built)
{
    g_autoptr(GBytes) bytes = xspace_bytes(built);
    return read_source(
        tl_xspace_import(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL));
}

void reading_free(reading *self)
{
    g_ptr_array_unref(self->copies);
    g_array_unref(self->spans);
    tl_index_free(self->index);
    tl_source_free(self->source);
    g_free(self);
}

const tl_span *span_named(const reading *self, const char *name)
{
    guint i = 0;
    while (i < self->spans->len &&
           strcmp(tl_catalog_name(self->source->catalog, span_at(self, i)->name), name) != 0)
        i++;
    cr_assert(i < self->spans->len, "there is no span '%s'", name);
    return span_at(self, i);
}

const char *arg_of(const reading *self, const char *name, const char *key)
{
    static char number[32];
    const tl_span *span = span_named(self, name);
    const tl_event *arg = tl_find_arg(self->source->catalog, span->args, span->n_args, key);
    if (!arg || tl_event_has_text(arg))
        return arg ? arg->text : "none";
    return arg->kind == TL_VALUE_DOUBLE ? g_ascii_dtostr(number, sizeof number, arg->real)
                                        : format_decimal(number, arg->integer);
}

void assert_steps(const reading *self, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < self->steps->len; i++) {
        const tl_step *step = &g_array_index(self->steps, tl_step, i);
        g_string_append_printf(text, "%s%" PRId64 " '%s' %" PRId64 "+%" PRId64, i ? ", " : "",
                               step->number, tl_catalog_name(self->source->catalog, step->name),
                               step->start, tl_step_duration(step));
    }
    assert_text(text->str, expected);
}

/* Rows as the keys of an object, since their order among equals means nothing. */
static void add_rows(json_t *set, const json_t *rows, const char *const *keys)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autoptr(json_t) values = json_array();
        for (const char *const *key = keys; *key; key++)
            json_array_append(values, json_object_get(json_array_get(rows, i), *key));
        g_autofree char *text = json_dumps(values, 0);
        json_object_set_new(set, text, json_true());
    }
}

static json_t *rows_of_report(const char *file)
{
    g_autoptr(json_t) report = TAPLINE_JSON("report", file);
    json_t *set = json_object();
    add_rows(set, json_object_get(report, "ops"),
             ARGV("name", "kind", "count", "total_ns", "self_ns"));
    add_rows(set, json_object_get(report, "steps"),
             ARGV("number", "name", "dur_ns", "kernels", "kernel_ns"));
    return set;
}

void assert_reports_agree(const char *file, const char *other)
{
    g_autoptr(json_t) expected = rows_of_report(file);
    g_autoptr(json_t) actual = rows_of_report(other);
    for (void *at = json_object_iter(expected); at; at = json_object_iter_next(expected, at))
        cr_assert(json_object_get(actual, json_object_iter_key(at)), "%s lacks %s of %s", other,
                  json_object_iter_key(at), file);
    cr_assert(json_object_size(expected) > 0);
    assert_equal(json_object_size(actual), json_object_size(expected));
}
