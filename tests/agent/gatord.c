#include "tests/agent/gatord.h"

#include "common/socket.h"
#include "protocol/counters.h"

#include <unistd.h>

#define SOCKET_PATH "gatord.sock"

enum {
    READ_SIZE = 64 << 10
};

gatord *gatord_listen(void)
{
    gatord *self = g_new(gatord, 1);
    *self =
        (gatord){socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), -1, .timeline = observer_new()};

    struct sockaddr_un address;
    tl_socket_address(SOCKET_PATH, &address);
    cr_assert(bind(self->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
              listen(self->listener, 8) == 0);
    setenv("TAPLINE_SOCKET", SOCKET_PATH, true);
    return self;
}

void gatord_hang_up(gatord *self)
{
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
    tl_framer_clear(&self->framer);
    self->framer = (tl_framer){0};
    observer_forget(self->timeline);
}

void gatord_free(gatord *self)
{
    gatord_hang_up(self);
    close(self->listener);
    unlink(SOCKET_PATH);
    tl_directory_clear(&self->directory);
    g_bytes_unref(self->directory_bytes);
    observer_free(self->timeline);
    g_free(self);
}

static void assert_sound(tl_problem problem)
{
    if (problem)
        cr_assert_fail("gatord would hang up: %s", problem);
}

static void check_metadata(tl_reader body)
{
    tl_metadata metadata;
    bool lists_selection = false; /* the one packet that is in both of gatord's groups */

    assert_sound(tl_metadata_decode(body, &metadata));
    for (size_t i = 0; i < metadata.n_versions; i++)
        lists_selection |= metadata.versions[i].header == TL_PACKET_PERIODIC_SELECTION;
    cr_assert(lists_selection);
}

static char *identify_counter(const tl_directory *directory, tl_text category,
                              const tl_pipe_counter *counter)
{
    const tl_pipe_device *device = tl_directory_device(directory, counter->device);
    const tl_pipe_counter_set *set = tl_directory_set(directory, counter->counter_set);

    assert_name_string(category);
    assert_name_string(counter->units);
    assert_wire_string(counter->name);
    assert_wire_string(counter->description);
    cr_assert(counter->multiplier != 0 && category.size > 0 && counter->name.size > 0);
    return g_strjoin("\xFF", category.data, device ? device->name.data : "",
                     set ? set->name.data : "", counter->name.data, NULL);
}

static void check_directory(const tl_directory *directory)
{
    g_autoptr(GHashTable) identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const tl_pipe_counter *counter = directory->counters;

    for (size_t i = 0; i < directory->n_devices; i++)
        assert_wire_string(directory->devices[i].name);
    for (size_t i = 0; i < directory->n_sets; i++)
        assert_name_string(directory->sets[i].name);
    for (size_t i = 0; i < directory->n_categories; i++) {
        const tl_pipe_category *category = &directory->categories[i];
        for (size_t k = 0; k < category->n_counters; k++, counter++)
            cr_assert(
                g_hash_table_add(identities, identify_counter(directory, category->name, counter)),
                "gatord would hang up: two counters are '%s'", counter->name.data);
    }
}

static void take_directory(gatord *self, tl_reader body)
{
    tl_directory_clear(&self->directory);
    g_bytes_unref(self->directory_bytes);
    self->directory_bytes = g_bytes_new(body.next, body.left);
    body.next = g_bytes_get_data(self->directory_bytes, NULL);

    assert_sound(tl_directory_decode(body, &self->directory));
    check_directory(&self->directory);
}

static void take_capture(gatord *self, tl_packet packet)
{
    tl_counter_capture capture;
    assert_sound(tl_counter_capture_decode(packet, &capture));
    for (tl_counter_value value; tl_counter_capture_next(&capture, &value);) {
        assert_sound(value.uid < GATORD_MAX_UIDS ? NULL : "a value was never selected");
        self->sums[value.uid] += value.value;
        self->lasts[value.uid] = value.value;
    }
}

static void take_packet(gatord *self, tl_packet packet)
{
    /* The framer overlooks the low bits of a header, and gatord does not. */
    tl_reader header = {packet.body.next - TL_PACKET_HEADER_SIZE, 4, packet.body.big_endian};
    tl_message_directory messages;

    switch (tl_read_u32(&header)) {
    case TL_PACKET_METADATA:
        check_metadata(packet.body);
        break;
    case TL_PACKET_COUNTER_DIRECTORY:
        take_directory(self, packet.body);
        break;
    case TL_PACKET_PERIODIC_SELECTION:
        cr_assert(packet.body.left == 0 || (packet.body.left >= 4 && packet.body.left % 2 == 0));
        break;
    case TL_PACKET_PERIODIC_CAPTURE:
        take_capture(self, packet);
        break;
    case TL_PACKET_MESSAGE_DIRECTORY:
        assert_sound(tl_message_directory_decode(packet.body, &messages));
        break;
    case TL_PACKET_TIMELINE:
        observer_take(self->timeline, packet.body);
        break;
    default:
        assert_sound("a packet has a header that it does not know");
    }
}

/* False if the agent has closed the connection. */
static bool read_packet(gatord *self)
{
    while (!tl_framer_next(&self->framer, &self->packet)) {
        assert_sound(self->framer.problem);
        ssize_t size = read(self->fd, tl_buffer_room(&self->framer.bytes, READ_SIZE), READ_SIZE);
        if (size <= 0)
            return false;
        self->framer.bytes.size += (size_t)size;
    }
    take_packet(self, self->packet);
    return true;
}

void gatord_expect(gatord *self, uint32_t header)
{
    cr_assert(read_packet(self), "the agent hung up");
    assert_equal(self->packet.header, header);
}

void gatord_await(gatord *self, uint32_t header)
{
    while (read_packet(self))
        if (self->packet.header == header)
            return;
    cr_assert_fail("the agent hung up before it sent %#x", header);
}

void gatord_await_close(gatord *self)
{
    while (read_packet(self))
        continue;
    assert_equal(self->framer.bytes.size, 0);
}

void gatord_accept(gatord *self)
{
    self->fd = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
    gatord_expect(self, TL_PACKET_METADATA);
}

void gatord_send_bytes(gatord *self, const void *bytes, size_t size)
{
    assert_equal(write(self->fd, bytes, size), size);
}

void gatord_send(gatord *self, uint32_t header)
{
    tl_auto_buffer out = {0};
    tl_packet_put_empty(&out, header);
    gatord_send_bytes(self, out.data, out.size);
}

void gatord_select(gatord *self, uint32_t period_us, uint64_t uid_bits)
{
    tl_auto_buffer out = {0};
    uint16_t uids[GATORD_MAX_UIDS];
    size_t count = 0;

    for (int uid = 0; uid < GATORD_MAX_UIDS; uid++)
        if (uid_bits >> uid & 1)
            uids[count++] = (uint16_t)uid;
    self->period_us = period_us;
    self->selected = uid_bits;
    tl_selection_encode(&out, &(tl_selection){TL_PACKET_PERIODIC_SELECTION, period_us}, uids,
                        count);
    gatord_send_bytes(self, out.data, out.size);
    gatord_await(self, TL_PACKET_PERIODIC_SELECTION);
}

void gatord_catch_up(gatord *self)
{
    gatord_select(self, self->period_us, self->selected);
}

void gatord_set_timeline(gatord *self, bool on)
{
    gatord_send(self, on ? TL_PACKET_ACTIVATE : TL_PACKET_DEACTIVATE);
    gatord_catch_up(self);
    if (!on)
        observer_forget(self->timeline);
}

child *gatord_start_puppet(gatord *self)
{
    child *puppet = puppet_start();
    gatord_accept(self);
    gatord_send(self, TL_PACKET_ACK);
    gatord_set_timeline(self, false);
    gatord_send(self, TL_PACKET_JOB_SELECTION);
    return puppet;
}
