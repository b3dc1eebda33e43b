#include "capture/units.h"
#include "cli/input.h"
#include "cli/message.h"
#include "cli/options.h"
#include "cli/rows.h"

#include "capture/printable.h"

static const column process_columns[] = {
    {"pid", "PID", CELL_ID},
    {"name", "NAME", CELL_TEXT},
    {"job", "JOB", CELL_TEXT},
    {"rank", "RANK", CELL_ID},
    {"n_threads", "THREADS", CELL_COUNT},
    {"n_entities", "ENTITIES", CELL_COUNT},
    {"agent", "AGENT", CELL_TEXT},
    {"fate", "ENDED BADLY", CELL_TEXT},
    {0},
};

static void append_to(json_t *row, const char *key, json_t *value)
{
    json_array_append_new(json_object_get(row, key), value);
}

/* Finds or adds it, in an object of its process's entities by id. */
static json_t *entity_of(json_t *by_id, json_t *process, uint64_t id)
{
    g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT, id);
    json_t *entity = json_object_get(by_id, key);
    if (!entity) {
        entity = json_pack("{sI s{} s[]}", "id", (json_int_t)id, "labels", "links");
        json_object_set(by_id, key, entity);
        append_to(process, "entities", entity);
    }
    return entity;
}

static void add_entities(json_t *processes, const tl_catalog *catalog)
{
    g_autoptr(json_t) indices = json_array();
    for (guint i = 0; i < catalog->processes->len; i++)
        json_array_append_new(indices, json_object());

    for (guint i = 0; i < catalog->facts->len; i++) {
        const tl_fact *fact = catalog->facts->pdata[i];
        json_t *entity = entity_of(json_array_get(indices, fact->process),
                                   json_array_get(processes, fact->process), fact->entity);
        if (fact->is_link)
            append_to(entity, "links",
                      json_pack("{ss sI}", "relation", fact->key, "to", (json_int_t)fact->target));
        else if (*fact->key)
            json_object_set_new(json_object_get(entity, "labels"), fact->key,
                                json_string(fact->text));
    }
}

static json_t *describe_processes(const tl_catalog *catalog)
{
    json_t *rows = json_array();
    for (guint i = 0; i < catalog->processes->len; i++) {
        const tl_process *process = tl_catalog_process(catalog, i);
        json_array_append_new(rows,
                              json_pack("{si si ss so so so so s[] s[]}", "pid", process->pid,
                                        "inner_pid", process->inner_pid, "name", process->name,
                                        "job", json_text_or_null(process->job), "rank",
                                        json_index_or_null(process->rank), "agent",
                                        json_text_or_null(process->agent), "fate",
                                        json_text_or_null(process->fate), "threads", "entities"));
    }
    for (guint i = 0; i < catalog->tracks->len; i++) {
        const tl_track *track = tl_catalog_track(catalog, i);
        append_to(json_array_get(rows, track->process), "threads",
                  json_pack("{sI ss}", "tid", (json_int_t)track->tid, "name", track->name));
    }
    add_entities(rows, catalog);
    return rows;
}

static void print_field(const char *title, const char *value)
{
    g_autofree char *safe = tl_printable(value);
    if (*safe)
        printf("%-12s %s\n", title, safe);
}

static void print_text(const tl_source *source, const tl_totals *totals, json_t *processes)
{
    const tl_header *header = source->header;

    clear_progress();
    print_field("host", header->host);
    print_field("started", header->start_wall_ns ? date_text(header->start_wall_ns).text : "");
    print_field("length", duration_text(tl_source_ns(source, tl_totals_duration(totals))).text);
    print_field("ended by", source->ending ? source->ending->reason : "");
    print_field("written by", header->writer);
    print_field("spans", count_text(totals->spans).text);
    print_field("open spans", count_text(totals->open_spans).text);
    print_field("instants", count_text(totals->instants).text);
    print_field("steps", count_text(totals->steps).text);
    print_field("samples", count_text(totals->samples).text);
    print_field("lost events", count_text(totals->lost_events).text);
    print_caveats(source, totals);

    for (size_t i = 0; i < json_array_size(processes); i++) {
        json_t *row = json_array_get(processes, i);
        json_object_set_new(
            row, "n_threads",
            json_integer((json_int_t)json_array_size(json_object_get(row, "threads"))));
        json_object_set_new(
            row, "n_entities",
            json_integer((json_int_t)json_array_size(json_object_get(row, "entities"))));
    }
    if (json_array_size(processes) > 0) {
        putchar('\n');
        print_table(process_columns, processes);
    }
}

static int info(int argc, char **argv)
{
    const options *given = parse_options(&info_command, argc, argv, 0, NULL);
    expect_arguments(&info_command, given, 1, 1);

    g_autoptr(input) capture = input_open(given->arguments[0], given);
    if (!capture)
        return EXIT_FAILURE;
    tl_source *source = capture->source;

    tl_totals totals = tl_walk(source, &(tl_visitor){0});
    g_autoptr(json_t) processes = describe_processes(source->catalog);
    if (!given->json) {
        print_text(source, &totals, processes);
        return EXIT_SUCCESS;
    }

    g_autoptr(json_t) result = totals_row(source, &totals);
    json_object_update_new(
        result, json_pack("{ss sI ss ss sO}", "host", source->header->host, "start_wall_ns",
                          (json_int_t)source->header->start_wall_ns, "clock", source->header->clock,
                          "writer", source->header->writer, "processes", processes));
    json_object_set_new(result, "format",
                        json_string(*source->header->format ? source->header->format : "tap"));
    json_object_set_new(result, "origin", json_loads(source->header->origin, 0, NULL));
    print_json(result);
    return EXIT_SUCCESS;
}

const command info_command = {
    "info",
    "FILE",
    "Tell what a capture holds, and whether anything is missing",
    NULL,
    "  tapline info server.tap\n"
    "  tapline info server.tap --json | jq .lost_events\n",
    info,
};
