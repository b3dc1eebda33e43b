#include "cli/rows.h"

#include "capture/units.h"
#include "cli/message.h"

json_t *process_rows(const Ctl__Reply *reply)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < reply->n_processes; i++) {
        const Ctl__Process *process = reply->processes[i];
        json_array_append_new(
            rows,
            json_pack(
                "{si ss sb so si so so ss ss so so}", "pid", process->pid, "name", process->name,
                "timeline", process->timeline, "inner_pid",
                json_index_or_null(process->inner_pid != process->pid ? process->inner_pid : -1),
                "uid", process->uid, "job", json_text_or_null(process->job), "rank",
                json_index_or_null(process->rank), "transport", process->transport, "agent",
                process->agent, "problem", json_text_or_null(process->problem), "keep_ns",
                process->keep_ns ? json_integer(process->keep_ns) : json_null()));
    }
    return rows;
}

json_t *capture_row(const Ctl__Capture *capture)
{
    return json_pack("{so si so sb sI sI sI sb}", "path", json_text_or_null(capture->path), "pid",
                     capture->pid, "reason", json_text_or_null(capture->reason), "complete",
                     capture->complete, "bytes", (json_int_t)capture->size, "start_wall_ns",
                     (json_int_t)capture->start_wall_ns, "dur_ns", (json_int_t)capture->duration_ns,
                     "automatic", capture->is_automatic);
}

json_t *capture_rows(const Ctl__Reply *reply)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < reply->n_captures; i++)
        json_array_append_new(rows, capture_row(reply->captures[i]));
    return rows;
}

json_t *recording_row(const Ctl__Reply *reply)
{
    json_t *row = capture_row(reply->captures[0]);
    json_object_set_new(row, "lost_events",
                        json_integer((json_int_t)reply->captures[0]->lost_events));
    json_object_set_new(row, "processes", process_rows(reply));
    return row;
}

json_t *counter_row(const tl_counter *counter, int pid)
{
    return json_pack(
        "{ss ss si so ss so so so so}", "name", counter->name, "category", counter->category, "pid",
        pid, "units", json_text_or_null(counter->units), "class",
        counter->is_absolute ? "absolute" : "delta", "device", json_text_or_null(counter->device),
        "counter_set", json_text_or_null(counter->counter_set), "core",
        json_index_or_null(counter->core), "description", json_text_or_null(counter->description));
}

static json_t *note_rows(const tl_catalog *catalog)
{
    json_t *rows = json_array();
    for (guint i = 0; i < catalog->notes->len; i++) {
        const tl_note *note = catalog->notes->pdata[i];
        json_array_append_new(rows, json_pack("{si ss}", "pid",
                                              tl_catalog_process(catalog, note->process)->pid,
                                              "text", note->text));
    }
    return rows;
}

json_t *totals_row(const tl_source *source, const tl_totals *totals)
{
    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {
        {"spans", totals->spans},
        {"open_spans", totals->open_spans},
        {"cut_spans", totals->cut_spans},
        {"instants", totals->instants},
        {"steps", totals->steps},
        {"samples", totals->samples},
        {"lost_events", totals->lost_events},
        {"waits", totals->waits},
        {"wait_ns", (uint64_t)tl_source_ns(source, totals->wait_time)},
        {"dur_ns", (uint64_t)tl_source_ns(source, tl_totals_duration(totals))},
    };

    json_t *row = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        json_object_set_new(row, counts[i].key, json_integer((json_int_t)counts[i].value));
    json_object_set_new(row, "complete", json_boolean(source->ending));
    json_object_set_new(
        row, "reason", json_text_or_null(source->ending ? source->ending->reason : source->damage));
    json_object_set_new(row, "notes", note_rows(source->catalog));
    return row;
}

void warn_about_capture(const Ctl__Capture *capture)
{
    if (capture->lost_events > 0)
        say("%s %s lost, since the daemon did not keep up", count_text(capture->lost_events).text,
            plural(capture->lost_events, "event was", "events were"));
    if (*capture->problem)
        say("a process is in it only in part: %s", capture->problem);
}
