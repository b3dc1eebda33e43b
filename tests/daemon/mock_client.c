#include "tests/daemon/mock_client.h"

#include "common/socket.h"
#include "protocol/directory.h"
#include "protocol/handshake.h"
#include "protocol/ring.h"
#include "protocol/timeline.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

mock *mock_connect(bool big_endian)
{
    mock *self = g_new(mock, 1);
    *self = (mock){tl_socket_connect("run/" TL_AGENT_SOCKET, 0),
                   {.big_endian = big_endian},
                   {.big_endian = big_endian},
                   TL_THREAD_ID_SIZE};
    cr_assert(self->fd >= 0);
    return self;
}

mock *mock_arrive(bool big_endian)
{
    mock *self = mock_connect(big_endian);
    mock_put_metadata(self, "mock", false);
    mock_send(self);
    mock_expect(self, TL_PACKET_ACK);
    mock_obey(self, false);
    return self;
}

void mock_free(mock *self)
{
    close(self->fd);
    tl_buffer_clear(&self->out);
    tl_buffer_clear(&self->messages);
    g_free(self);
}

void mock_send(mock *self)
{
    if (self->messages.size > 0) {
        size_t mark = tl_packet_begin(&self->out, TL_PACKET_TIMELINE);
        tl_put_bytes(&self->out, self->messages.data, self->messages.size);
        tl_packet_end(&self->out, mark);
    }
    if (self->out.size > 0)
        assert_equal(write(self->fd, self->out.data, self->out.size), self->out.size);
    self->out.size = self->messages.size = 0;
}

void mock_send_with_fd(mock *self, int fd)
{
    assert_equal(tl_socket_send(self->fd, self->out.data, self->out.size, fd), self->out.size);
    self->out.size = 0;
}

int mock_make_memory(size_t size, int seals)
{
    int fd = memfd_create("mock", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    cr_assert(ftruncate(fd, (off_t)size) == 0);
    assert_equal(pwrite(fd, &(uint64_t){TL_RING_MAGIC}, 8, 0), 8);
    cr_assert(fcntl(fd, F_ADD_SEALS, seals) == 0);
    return fd;
}

int mock_make_ring(void)
{
    return mock_make_memory(sizeof(tl_ring), F_SEAL_SHRINK);
}

tl_packet mock_expect(mock *self, uint32_t header)
{
    assert_equal(recv(self->fd, self->received, TL_PACKET_HEADER_SIZE, 0), TL_PACKET_HEADER_SIZE);
    tl_reader in = {self->received, TL_PACKET_HEADER_SIZE, self->out.big_endian};
    assert_equal(tl_read_u32(&in), header);

    size_t size = tl_read_u32(&in);
    cr_assert(size <= sizeof self->received, "too long to be sure to arrive in one piece");
    if (size > 0)
        assert_equal(recv(self->fd, self->received, size, MSG_DONTWAIT), size);
    return (tl_packet){header, {self->received, size, self->out.big_endian}};
}

tl_selection mock_echo(mock *self)
{
    tl_packet command = mock_expect(self, TL_PACKET_PERIODIC_SELECTION);
    size_t mark = tl_packet_begin(&self->out, command.header);
    tl_put_bytes(&self->out, command.body.next, command.body.left);
    tl_packet_end(&self->out, mark);
    mock_send(self);
    return tl_selection_decode(command);
}

void mock_obey(mock *self, bool on)
{
    mock_expect(self, on ? TL_PACKET_ACTIVATE : TL_PACKET_DEACTIVATE);
    tl_selection selection = mock_echo(self);
    cr_assert(on || selection.period_us == 0, "sampling should stop too");
}

child *mock_start_recorder(mock *self)
{
    child *recorder = SPAWN_RECORDER(MOCK_CAPTURE, "--force", "--pid", DECIMAL(getpid()));
    mock_obey(self, true);
    return recorder_await_start(recorder);
}

json_t *mock_finish_recorder(mock *self, child *recorder)
{
    mock_send(self);
    shutdown(self->fd, SHUT_WR);
    while (read(self->fd, self->received, sizeof self->received) > 0)
        continue;
    return recorder_interrupt(recorder, MOCK_CAPTURE);
}

void mock_put_metadata(mock *self, const char *process_name, bool offers_memory)
{
    tl_metadata metadata;
    tl_metadata_init(&metadata);
    metadata.pid = (uint32_t)getpid();
    metadata.info = tl_text_of("mock");
    metadata.software_version = tl_text_of(offers_memory ? "mock " TL_EXTENSION_TOKEN : "mock");
    metadata.process_name = tl_text_of(process_name);
    tl_metadata_encode(&self->out, &metadata);
}

void mock_put_counter_directory(mock *self)
{
    tl_pipe_device device = {1, 2, tl_text_of("chip")};
    tl_pipe_category category = {tl_text_of("npu"), 2};
    tl_pipe_counter counters[] = {
        {.multiplier = 1, .name = tl_text_of("jobs"), .description = tl_text_of("Jobs done")},
        {1, 2, device.uid, .class = TL_PIPE_ABSOLUTE, .multiplier = 1, .name = tl_text_of("load"),
         .description = tl_text_of("Busy lanes")},
    };
    tl_directory_encode(&self->out,
                        &(tl_directory){&device, NULL, &category, counters, 1, 0, 1, 2});
}

void mock_put_value(mock *self, uint32_t header, uint16_t uid, uint32_t value)
{
    tl_counter_capture_encode(&self->out, &(tl_counter_capture){header, self->next_guid++},
                              &(tl_counter_value){uid, value}, 1);
}

void mock_put_message_directory(mock *self)
{
    size_t body = self->out.size + TL_PACKET_HEADER_SIZE;
    tl_message_directory_encode(&self->out);
    self->out.data[body + 2] = (uint8_t)self->thread_id_size;
}

static void put(mock *self, tl_message message)
{
    tl_message_encode(&self->messages, &message);
}

static uint64_t guid_of(const char *text)
{
    return g_str_hash(text) | UINT64_C(1) << 63;
}

static uint64_t class_of(const char *name)
{
    return guid_of(name) | UINT64_C(1) << 62;
}

static void put_label(mock *self, const char *text)
{
    put(self, (tl_message){TL_MESSAGE_LABEL, guid_of(text), .label = tl_text_of(text)});
}

static void relate(mock *self, tl_relation_type type, uint64_t head, uint64_t tail, uint64_t how)
{
    put(self, (tl_message){TL_MESSAGE_RELATIONSHIP, self->next_guid++,
                           .relationship = {type, head, tail, how}});
}

void mock_put_vocabulary(mock *self)
{
    for (tl_known_label label = 0; label < TL_LABEL_OTHER; label++) {
        const char *text = tl_known_label_text(label);
        put_label(self, text);
        if (label >= TL_LABEL_START_OF_LIFE)
            put(self,
                (tl_message){TL_MESSAGE_EVENT_CLASS, class_of(text), .class_name = guid_of(text)});
    }
}

uint64_t mock_put_entity(mock *self, const char *type)
{
    uint64_t entity = self->next_guid++;
    put(self, (tl_message){TL_MESSAGE_ENTITY, entity});
    relate(self, TL_RELATION_LABEL, entity, guid_of(type), guid_of("type"));
    return entity;
}

void mock_put_layer_of(mock *self, uint64_t workload, const char *name)
{
    uint64_t layer = mock_put_entity(self, "layer");
    put_label(self, name);
    relate(self, TL_RELATION_LABEL, layer, guid_of(name), guid_of("name"));
    relate(self, TL_RELATION_RETENTION, layer, workload, guid_of("child"));
}

uint64_t mock_put_layer(mock *self, const char *name)
{
    uint64_t workload = mock_put_entity(self, "workload");
    mock_put_layer_of(self, workload, name);
    return workload;
}

uint64_t mock_put_execution(mock *self, uint64_t workload)
{
    uint64_t execution = mock_put_entity(self, "workload_execution");
    relate(self, TL_RELATION_RETENTION, workload, execution, guid_of("execution_of"));
    return execution;
}

static void put_event(mock *self, uint64_t entity, uint64_t class, uint64_t time, uint64_t thread)
{
    uint64_t event = self->next_guid++;
    tl_put_u32(&self->messages, TL_MESSAGE_EVENT);
    tl_put_u64(&self->messages, time);
    tl_put_uint(&self->messages, thread, self->thread_id_size);
    tl_put_u64(&self->messages, event);
    relate(self, TL_RELATION_EXECUTION, entity, event, class);
}

void mock_put_start(mock *self, uint64_t entity, uint64_t time, uint64_t thread)
{
    put_event(self, entity, class_of("start_of_life"), time, thread);
}

void mock_put_end(mock *self, uint64_t entity, uint64_t time, uint64_t thread)
{
    put_event(self, entity, class_of("end_of_life"), time, thread);
}

void mock_put_span(mock *self, uint64_t workload, uint64_t start, uint64_t end)
{
    uint64_t execution = mock_put_execution(self, workload);
    mock_put_start(self, execution, start, 1);
    mock_put_end(self, execution, end, 1);
}
