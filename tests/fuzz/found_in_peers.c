/* Processes that set out to harm the daemon. Where that is by time, they send so much that a
 * decoder which is not linear runs into the timeout. */
#include "daemon/pipe_source.h"
#include "daemon/ring_source.h"
#include "protocol/control.h"
#include "protocol/directory.h"
#include "protocol/timeline.h"
#include "tests/support/check.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    KEY = 1, /* GUIDs of labels */
    VALUE,
    TYPE,
    LAYER,
};

static feed to;
static pipe_source *source;
static size_t n_events;

static void count_events(void *context, const tl_batch *batch)
{
    (void)context;
    n_events += batch->n_events;
}

static void start(void)
{
    to = (feed){tl_catalog_new(), count_events};
    source = pipe_source_new(&(tl_metadata){0}, to);
}

TestSuite(found_in_peers, .init = start, .timeout = TEST_TIMEOUT);

static tl_problem decode(uint32_t header, const uint8_t *body, size_t size)
{
    return pipe_source_decode(source, (tl_packet){header, tl_reader_of(body, size)});
}

static tl_problem decode_messages(tl_buffer *out)
{
    tl_problem problem = decode(TL_PACKET_TIMELINE, out->data, out->size);
    out->size = 0;
    return problem;
}

static void put_label(tl_buffer *out, uint64_t guid, const char *text)
{
    tl_message_encode(out, &(tl_message){TL_MESSAGE_LABEL, guid, .label = tl_text_of(text)});
}

static void put_tag(tl_buffer *out, uint64_t entity, uint64_t key, uint64_t value)
{
    tl_message_encode(out, &(tl_message){TL_MESSAGE_RELATIONSHIP,
                                         .relationship = {TL_RELATION_LABEL, entity, value, key}});
}

static void put_layer_words(tl_buffer *out)
{
    put_label(out, TYPE, "type");
    put_label(out, LAYER, "layer");
}

Test(found_in_peers, guids_that_differ_only_in_their_upper_half_take_linear_time)
{
    enum {
        COUNT = 300000
    };
    tl_auto_buffer out = {0};
    put_layer_words(&out);
    for (uint64_t i = 1; i <= COUNT; i++)
        put_tag(&out, i << 32, TYPE, LAYER);

    cr_assert_null(decode_messages(&out));
    assert_equal(to.catalog->facts->len, 2 * COUNT); /* that it exists, and its type */
}

Test(found_in_peers, a_label_does_not_cost_a_look_at_all_that_waits_for_others)
{
    enum {
        N_WAITING = 4000,
        N_LABELS = 2000000
    };
    tl_auto_buffer out = {0};
    put_label(&out, TYPE, "type");
    for (uint64_t i = 1; i <= N_WAITING; i++)
        put_tag(&out, i, TYPE, LAYER);
    for (int i = 0; i < N_LABELS; i++) {
        put_label(&out, VALUE, "another");
        assert_equal(decode_messages(&out), NULL);
    }
    assert_equal(to.catalog->facts->len, 0);

    put_label(&out, LAYER, "layer");
    cr_assert_null(decode_messages(&out));
    assert_equal(to.catalog->facts->len, 2 * N_WAITING);
}

Test(found_in_peers, relationships_that_waited_take_effect_in_the_order_in_which_they_were_sent)
{
    tl_auto_buffer out = {0};
    put_tag(&out, 1, TYPE, LAYER);
    put_tag(&out, 1, KEY, VALUE);
    put_label(&out, KEY, "key");
    cr_assert_null(decode_messages(&out));
    put_label(&out, VALUE, "value");
    put_layer_words(&out);
    cr_assert_null(decode_messages(&out));

    assert_equal(to.catalog->facts->len, 3); /* only what is known to be a layer has facts */
    assert_text(((tl_fact *)to.catalog->facts->pdata[2])->text, "value");
}

Test(found_in_peers, a_directory_that_comes_again_costs_little_however_many_cores_it_has)
{
    tl_pipe_category category = {tl_text_of("wide"), 1};
    tl_pipe_counter counter = {0, 40000, .multiplier = 1, .name = tl_text_of("lane")};
    tl_auto_buffer out = {0};
    tl_directory_encode(&out, &(tl_directory){NULL, NULL, &category, &counter, 0, 0, 1, 1});
    for (int i = 0; i < 20000; i++)
        assert_equal(decode(TL_PACKET_COUNTER_DIRECTORY, out.data + TL_PACKET_HEADER_SIZE,
                            out.size - TL_PACKET_HEADER_SIZE),
                     NULL);

    assert_equal(to.catalog->counters->len, 40001);
    uint32_t last = g_array_index(pipe_source_counters(source), uint32_t, 40000) - 1;
    assert_equal(tl_catalog_counter(to.catalog, last)->core, 40000);
}

Test(found_in_peers, a_directory_whose_records_share_their_text_is_refused)
{
    enum {
        N_CATEGORIES = 1000,
        TABLE_AT = 24
    };
    g_autofree char *text = g_strnfill(1000, 't');
    tl_auto_buffer out = {0};
    const uint32_t tables[] = {0, 0, 0, 0, N_CATEGORIES << 16, TABLE_AT}, category[] = {0, 0, 12};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        tl_put_u32(&out, tables[i]);
    for (int i = 0; i < N_CATEGORIES; i++)
        tl_put_u32(&out, 4 * N_CATEGORIES);
    for (size_t i = 0; i < G_N_ELEMENTS(category); i++)
        tl_put_u32(&out, category[i]);
    tl_put_name_string(&out, tl_text_of(text));

    assert_contains(decode(TL_PACKET_COUNTER_DIRECTORY, out.data, out.size), "more text");
}

static tl_ring *ring;

static ring_source *share_ring(void)
{
    int fd = memfd_create("ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    cr_assert(ftruncate(fd, sizeof *ring) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ring->preamble.magic = TL_RING_MAGIC;

    tl_problem problem;
    ring_source *shared = ring_source_new(fd, to, &problem);
    cr_assert(shared, "%s", problem);
    close(fd);
    return shared;
}

Test(found_in_peers, a_chunk_holds_one_gap_at_most)
{
    ring_source *shared = share_ring();
    const uint64_t gap[] = {3 << TL_TAG_TYPE_BITS | TL_RECORD_GAP, 0, 0, 4000};
    for (size_t i = 0; i < 1000; i++)
        ring->chunks[0][i] = gap[i % G_N_ELEMENTS(gap)];
    ring->n_slots = ring->slots[0].head = 1;
    ring->slots[0].state = TL_SLOT_LIVE;

    ring_source_sweep(shared);
    assert_contains(ring_source_problem(shared), "two gaps");
    assert_equal(n_events, 4000);
    ring_source_free(shared);
}

Test(found_in_peers, a_request_with_a_field_numbered_zero_at_any_depth_is_malformed)
{
    /* `start`, its target, and in that a field of 0, whose key is padded to two bytes. */
    const uint8_t nested[] = {0x22, 5, 0x0A, 3, 0x80, 0, 0};
    for (size_t size = 3; size <= sizeof nested; size += 4) {
        tl_auto_buffer in = {0};
        tl_problem problem;
        tl_put_u32(&in, (uint32_t)size);
        tl_put_bytes(&in, nested + sizeof nested - size, size);

        cr_assert_null(tl_control_take(&in, &ctl__request__descriptor, TL_MAX_REQUEST, &problem));
        assert_contains(problem, "malformed");
    }
}
