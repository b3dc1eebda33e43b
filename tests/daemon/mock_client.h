/* A PIPE client that a test scripts, packet by packet, on the daemon's real agent socket. */
#pragma once
#include "protocol/counters.h"
#include "tests/support/recorder.h"

typedef struct {
    int fd;
    tl_buffer out;      /* whole packets, until mock_send() */
    tl_buffer messages; /* the body of the next timeline packet */
    size_t thread_id_size;
    uint64_t next_guid;
    uint8_t received[32 << 10];
} mock;

mock *mock_connect(bool big_endian);
/* Also shakes hands as a plain client, and is switched off. */
mock *mock_arrive(bool big_endian);
void mock_free(mock *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mock, mock_free)

/* Sends `out`, then `messages` as one packet. Blocks while the daemon does not read. */
void mock_send(mock *self);
void mock_send_with_fd(mock *self, int fd);

/* A memfd that starts as a ring does. The second is one that the daemon accepts. */
int mock_make_memory(size_t size, int seals);
int mock_make_ring(void);

/* The next command, which must have that header and must have come in one piece. */
tl_packet mock_expect(mock *self, uint32_t header);
/* Expects a counter selection, and echoes it. */
tl_selection mock_echo(mock *self);
/* Expects to be switched on or off, and confirms it. */
void mock_obey(mock *self, bool on);

/* Starts `tapline record` on this process, into MOCK_CAPTURE, and switches on for it. */
#define MOCK_CAPTURE "mock.tap"
child *mock_start_recorder(mock *self);
/* Sends what is left, hangs up, and returns the report. */
json_t *mock_finish_recorder(mock *self, child *recorder);

/* The rest only add to `out` or `messages`. */

void mock_put_metadata(mock *self, const char *process_name, bool offers_memory);
/* Category "npu": "jobs" is a delta with uid 0, and "load" a level for two cores, uids 1 and 2. */
void mock_put_counter_directory(mock *self);
void mock_put_value(mock *self, uint32_t header, uint16_t uid, uint32_t value);
void mock_put_message_directory(mock *self);

/* The well-known labels and classes, under other GUIDs than Arm NN's. */
void mock_put_vocabulary(mock *self);
uint64_t mock_put_entity(mock *self, const char *type);
/* A layer and its workload. Returns the workload. */
uint64_t mock_put_layer(mock *self, const char *name);
void mock_put_layer_of(mock *self, uint64_t workload, const char *name);
uint64_t mock_put_execution(mock *self, uint64_t workload);
void mock_put_start(mock *self, uint64_t entity, uint64_t time, uint64_t thread);
void mock_put_end(mock *self, uint64_t entity, uint64_t time, uint64_t thread);
/* A whole execution on thread 1. */
void mock_put_span(mock *self, uint64_t workload, uint64_t start, uint64_t end);
