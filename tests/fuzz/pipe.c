/* The input is all that a plain PIPE client sends to the daemon. */
#include "daemon/pipe_source.h"
#include "protocol/server_state.h"
#include "protocol/timeline.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/sink.h"

enum {
    READ_SIZE = 1021
};

typedef struct {
    feed to;
    tl_server_state state;
    pipe_source *source;
} connection;

/* What a real daemon does at times of its own choosing hangs here on packets with no other use. */
static tl_problem take_packet(connection *self, tl_packet packet)
{
    tl_metadata metadata;

    switch (tl_server_advance(&self->state, tl_server_event_of(packet.header))) {
    case TL_SERVER_DO_WELCOME_PLAIN:
        if (!tl_metadata_decode(packet.body, &metadata) && !tl_metadata_offers_extension(&metadata))
            self->source = pipe_source_new(&metadata, self->to);
        return self->source ? NULL : "it is not plain PIPE";
    case TL_SERVER_DO_DECODE:
        return pipe_source_decode(self->source, packet);
    case TL_SERVER_DO_NOTE_ECHO:
        pipe_source_skip_backlog(self->source, (uint16_t)packet.body.left);
        pipe_source_cut(self->source);
        return NULL;
    case TL_SERVER_DO_NOTHING:
        pipe_source_expire(self->source, false);
        return NULL;
    default:
        return "it is out of turn";
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    connection self = {sink_open(), TL_SERVER_WAITING_FOR_METADATA};
    tl_framer framer = {0};
    tl_problem problem = NULL;

    for (size_t at = 0; at < size && !problem; at += READ_SIZE) {
        tl_put_bytes(&framer.bytes, bytes + at, MIN(size - at, READ_SIZE));
        for (tl_packet packet; !problem && tl_framer_next(&framer, &packet);) {
            /* A copy of just that size, so that a sanitizer sees any reading past its end. */
            uint8_t *body = g_malloc(packet.body.left + 1);
            packet.body.next = memcpy(body + 1, packet.body.next, packet.body.left);
            problem = take_packet(&self, packet);
            g_free(body);
        }
    }

    if (self.source)
        pipe_source_cut(self.source);
    pipe_source_free(self.source);
    tl_framer_clear(&framer);
    sink_close(self.to);
    return 0;
}

static bool copy_message(tl_buffer *out, tl_reader *in, GRand *random)
{
    tl_reader whole = *in;
    tl_message message;
    if (tl_message_decode(in, TL_THREAD_ID_SIZE, &message))
        return false;

    size_t start = out->size, size = whole.left - in->left;
    tl_put_bytes(out, whole.next, size);
    if (random)
        LLVMFuzzerMutate(out->data + start, size, size);
    return true;
}

static bool copy_packet(tl_buffer *out, tl_reader *in, GRand *random)
{
    uint32_t header = tl_read_u32(in), size = tl_read_u32(in);
    tl_reader body = tl_reader_of(tl_read_bytes(in, size), size);
    if (in->failed)
        return false;

    size_t mark = tl_packet_begin(out, header);
    if (!random)
        put_rest(out, body);
    else if (header == TL_PACKET_TIMELINE && one_in(random, 2))
        mutate_parts(out, body, random, copy_message);
    else
        mutate_bytes(out, body, random);
    tl_packet_end(out, mark);
    return true;
}

static void mutate_packets(tl_buffer *out, tl_reader in, GRand *random)
{
    mutate_parts(out, in, random, copy_packet);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    return mutate_input(mutate_packets, bytes, size, max_size, seed);
}
