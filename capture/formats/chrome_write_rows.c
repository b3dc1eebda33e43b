#include "capture/formats/chrome_write_rows.h"

#include "capture/formats/text.h"
#include "capture/formats/viewer.h"

#include <inttypes.h>

enum {
    FIRST_MADE_UP_TID = 1 << 24 /* above Linux's own */
};

typedef struct {
    char *keys;
    uint32_t track;
    const char *suffix; /* of its name */
} row;

typedef struct {
    uint64_t thread, steps; /* rows are numbered from 1 */
    tl_lanes *lanes;
} track_state;

struct tl_chrome_rows {
    const tl_catalog *catalog;
    GArray *rows, *tracks;
    GHashTable *claims;
    int64_t next_tid;
};

/* Makes the row if `*number` is 0. With a suffix, it is not the track's own. */
static const char *row_keys(tl_chrome_rows *self, uint64_t *number, uint32_t id, const char *suffix)
{
    if (tl_unlikely(!*number)) {
        const tl_track *track = tl_catalog_track(self->catalog, id);
        int32_t pid = tl_catalog_process(self->catalog, track->process)->pid;
        int64_t tid = track->is_device || suffix ? 0 : MAX(track->tid, 0);
        while (!tl_claim(self->claims, pid, tid))
            tid = self->next_tid++;

        row fresh = {g_strdup_printf(",\"pid\":%d,\"tid\":%" PRId64, pid, tid), id, suffix};
        *number = g_array_append_val(self->rows, fresh)->len;
    }
    return g_array_index(self->rows, row, *number - 1).keys;
}

const char *tl_chrome_thread_row(tl_chrome_rows *self, uint32_t track)
{
    return row_keys(self, &TL_ELEMENT(self->tracks, track_state, track)->thread, track, NULL);
}

const char *tl_chrome_overlap_row(tl_chrome_rows *self, const tl_span *span)
{
    track_state *state = TL_ELEMENT(self->tracks, track_state, span->track);
    bool is_device = tl_catalog_track(self->catalog, span->track)->is_device;
    return row_keys(self, tl_lanes_take(&state->lanes, span), span->track,
                    is_device ? "" : ", overlapping");
}

const char *tl_chrome_step_row(tl_chrome_rows *self, uint32_t track)
{
    return row_keys(self, &TL_ELEMENT(self->tracks, track_state, track)->steps, track, ", steps");
}

tl_chrome_rows *tl_chrome_rows_new(const tl_catalog *catalog)
{
    tl_chrome_rows fresh = {catalog, g_array_new(false, false, sizeof(row)),
                            g_array_new(false, true, sizeof(track_state)), tl_claims_new(),
                            FIRST_MADE_UP_TID};
    return g_memdup2(&fresh, sizeof fresh);
}

static void put_name(GString *out, const char *what, const char *keys, const char *name)
{
    if (!*name)
        return;
    g_string_append_printf(out, ",\n{\"ph\":\"M\",\"name\":\"%s\"%s,\"args\":{\"name\":", what,
                           keys);
    tl_append_json_string(out, name);
    g_string_append(out, "}}");
}

void tl_chrome_rows_finish(tl_chrome_rows *self, GString *out)
{
    for (guint i = 0; i < self->catalog->processes->len; i++) {
        const tl_process *process = tl_catalog_process(self->catalog, i);
        g_autofree char *keys = g_strdup_printf(",\"pid\":%d,\"tid\":0", process->pid);
        put_name(out, "process_name", keys, process->name);
    }

    for (guint i = 0; i < self->rows->len; i++) {
        const row *each = &g_array_index(self->rows, row, i);
        g_autofree char *title = tl_track_title(tl_catalog_track(self->catalog, each->track));
        g_autofree char *name =
            g_strconcat(!*title && each->suffix ? "thread" : title, each->suffix, NULL);
        put_name(out, "thread_name", each->keys, name);
        g_free(each->keys);
    }

    for (guint i = 0; i < self->tracks->len; i++)
        tl_lanes_clear(&g_array_index(self->tracks, track_state, i).lanes);
    g_array_unref(self->rows);
    g_array_unref(self->tracks);
    g_hash_table_unref(self->claims);
    g_free(self);
}
