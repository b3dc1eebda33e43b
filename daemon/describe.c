#include "daemon/describe.h"

#include "daemon/past.h"

static void add_counter(GArray *packed, GPtrArray *storage, const process *subject, uint32_t index)
{
    GBytes *bytes = tl_message_pack(tl_catalog_counter(subject->catalog, index));
    ProtobufCBinaryData data = {g_bytes_get_size(bytes), (uint8_t *)g_bytes_get_data(bytes, NULL)};
    g_ptr_array_add(storage, bytes);
    g_array_append_val(packed, data);
}

static void add_counters(GArray *packed, GPtrArray *storage, process *subject)
{
    if (subject->rings) {
        ring_source_read_log(subject->rings);
        for (guint i = 0; i < subject->catalog->counters->len; i++)
            add_counter(packed, storage, subject, i);
        return;
    }

    const GArray *current = pipe_source_counters(subject->pipe);
    for (guint uid = 0; uid < current->len; uid++)
        if (g_array_index(current, uint32_t, uid))
            add_counter(packed, storage, subject, g_array_index(current, uint32_t, uid) - 1);
}

Ctl__Process *describe_process(process *subject, bool with_counters)
{
    g_autoptr(GArray) counters = g_array_new(false, false, sizeof(ProtobufCBinaryData));
    g_autoptr(GPtrArray) storage = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    if (with_counters)
        add_counters(counters, storage, subject);

    const tl_process *info = process_info(subject);
    Ctl__Process message = CTL__PROCESS__INIT;
    message.pid = info->pid;
    message.inner_pid = info->inner_pid;
    message.uid = subject->peer.uid;
    message.name = info->name;
    message.job = info->job;
    message.rank = info->rank;
    message.agent = info->agent;
    message.transport = subject->rings ? "rings" : "pipe";
    message.timeline = process_is_recording(subject);
    message.keep_ns = past_longest_of(subject) ? past_duration(past_longest_of(subject)) : 0;
    message.problem = subject->problem ? (char *)subject->problem : "";
    message.counters = (ProtobufCBinaryData *)counters->data;
    message.n_counters = counters->len;
    return tl_message_copy(&message);
}
