/* PIPE packets: their headers, their framing and their strings. See docs/protocol.md.
 *
 * Throughout protocol/, an encoder appends a whole packet to a buffer, in that buffer's byte order.
 * A decoder takes a packet's body, borrows text from it, and returns what is wrong, or NULL. */
#pragma once
#include "common/buffer.h"
#include "common/reader.h"
#include "common/text.h"

/* A static description of bad input. */
typedef const char *tl_problem;

#define TL_PACKET_METADATA 0x00000000u
#define TL_PACKET_ACK 0x00010000u
#define TL_PACKET_COUNTER_DIRECTORY 0x00020000u
#define TL_PACKET_REQUEST_DIRECTORY 0x00030000u
#define TL_PACKET_PERIODIC_SELECTION 0x00040000u
#define TL_PACKET_JOB_SELECTION 0x00050000u
#define TL_PACKET_ACTIVATE 0x00060000u
#define TL_PACKET_DEACTIVATE 0x00070000u
#define TL_PACKET_MESSAGE_DIRECTORY 0x04000000u
#define TL_PACKET_TIMELINE 0x04010000u
#define TL_PACKET_PERIODIC_CAPTURE 0x0C000000u
#define TL_PACKET_JOB_CAPTURE_BEFORE 0x0C080000u
#define TL_PACKET_JOB_CAPTURE_AFTER 0x0C090000u
/* tapline's extension, sent only once both ends have agreed on it. */
#define TL_PACKET_MEMORY 0xF0000000u
#define TL_PACKET_NUDGE 0xF0010000u

#define TL_PIPE_MAGIC 0x45495434u

enum {
    TL_PACKET_HEADER_SIZE = 8,
    TL_PACKET_MAX_BODY = 16 << 20,
};

typedef struct {
    uint32_t header; /* without the reserved and stream bits */
    tl_reader body;
} tl_packet;

/* Returns the mark to pass to tl_packet_end() once the body is written. */
size_t tl_packet_begin(tl_buffer *out, uint32_t header);
void tl_packet_end(tl_buffer *out, size_t mark);
void tl_packet_put_empty(tl_buffer *out, uint32_t header);

/* SwTrace strings. The wire allows ASCII alone, and only letters, digits and '_' in a name string,
 * so other bytes become \xNN, or '_' in a name. */
void tl_put_string(tl_buffer *out, tl_text text);
void tl_put_name_string(tl_buffer *out, tl_text text);
tl_text tl_read_string(tl_reader *in);
/* Orders two texts as they would be as name strings. */
int tl_name_string_compare(tl_text a, tl_text b);

/* Cuts a stream into packets. Append what arrives to `bytes`, then take packets until none is left.
 * A server starts from all zeros and learns the byte order; a client sets `knows_order`. */
typedef struct {
    tl_buffer bytes;
    size_t taken;
    bool knows_order;
    tl_problem problem; /* the stream cannot be framed any further */
} tl_framer;

/* The packet lives until the next call. */
bool tl_framer_next(tl_framer *framer, tl_packet *ret);
void tl_framer_clear(tl_framer *framer);
