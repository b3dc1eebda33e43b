/* The readers of an agent's memory, on memory that the test writes. */
#include "protocol/ring_log.h"
#include "protocol/ring_reader.h"
#include "tests/protocol/wire.h"

#include <sys/mman.h>

#define WORD(time, tag) ((uint64_t)(time) << TL_TAG_BITS | (tag))
#define RECORD(type, count) WORD(0, (count) << TL_TAG_TYPE_BITS | TL_RECORD_##type)
#define WRITE(chunk, ...)                                                                          \
    write_chunk(chunk, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static tl_ring *ring;

static void map_ring(void)
{
    ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cr_assert(ring != MAP_FAILED);
}

TestSuite(rings, .init = map_ring, .timeout = TEST_TIMEOUT);

static void write_chunk(size_t chunk, const uint64_t *words, size_t size)
{
    memset((void *)ring->chunks[chunk], 0, sizeof ring->chunks[chunk]);
    memcpy((void *)ring->chunks[chunk], words, size);
    ring->chunks_taken[0] |= UINT64_C(1) << chunk;
}

static void on_thread(void *story, uint32_t slot, int32_t tid, const char *name)
{
    g_string_append_printf(story, "%u is %d %s; ", slot, tid, name);
}

static void on_events(void *story, uint32_t slot, tl_event *events, size_t count)
{
    static const char *const verbs[TL_EVENT_TYPE_COUNT] = {
        "end",    "begin",    "step",       "step end", "async end", "number", "arg",
        "detach", "lost end", "lost begin", "loss",     "wait",      "cut",    "gone"};
    (void)slot;
    for (const tl_event *event = events; event < events + count; event++) {
        if (tl_event_has_text(event))
            g_string_append_printf(story, "arg %s; ", event->text);
        else
            g_string_append_printf(story, "%s %" PRId64 "; ", verbs[event->type], event->integer);
    }
}

typedef void events_handler(void *story, uint32_t slot, tl_event *events, size_t count);

/* What a new reader makes of one thread whose chain starts at chunk 0, and then its problem. */
static char *read_thread_with(tl_slot_state state, events_handler *handler, int n_sweeps)
{
    GString *story = g_string_new(NULL);
    tl_timebase timebase;
    tl_timebase_init(&timebase, TL_CLOCK_RAW);
    ring->n_slots = ring->slots[0].head = 1;
    ring->slots[0].state = state;

    tl_ring_reader *reader =
        tl_ring_reader_new(ring, &timebase, (tl_ring_handlers){on_thread, handler, story});
    for (int i = 0; i < n_sweeps; i++)
        tl_ring_reader_sweep(reader);
    if (tl_ring_reader_problem(reader))
        g_string_append(story, tl_ring_reader_problem(reader));
    tl_ring_reader_free(reader);
    return g_string_free(story, false);
}

static char *read_thread(tl_slot_state state)
{
    return read_thread_with(state, on_events, 1);
}

Test(rings, records_become_events_and_what_was_read_comes_free)
{
    WRITE(0, RECORD(THREAD, 2), 42, 'w', WORD(5, TL_TAG_BEGIN | 1), RECORD(ARG, 2),
          (uint64_t)TL_VALUE_TEXT << 32, 'x', RECORD(LINK, 1), 3);
    WRITE(3, WORD(9, TL_RECORD_END), RECORD(GAP, 3), 4, 1, 1, RECORD(STEP_BEGIN, 1), 7);
    ring->slots[0].lost = 6;

    g_autofree char *story = read_thread(TL_SLOT_ENDED);
    assert_text(story, "0 is 42 w; begin 5; arg x; end 9; loss 4; lost end 0; lost begin 0; "
                       "step 0; number 7; loss 2; gone 0; ");
    assert_equal(ring->chunks_taken[0], 0);
    assert_equal(ring->slots[0].state, TL_SLOT_FREE);
}

/* As in a time namespace. */
Test(rings, one_sweep_reads_all_of_a_writer_whose_clock_is_ahead)
{
    const uint64_t ahead = (uint64_t)(tl_now() + 1000 * TL_SECOND);
    WRITE(0, RECORD(CLOCK, 1), ahead, RECORD(LINK, 1), 1);
    WRITE(1, RECORD(CLOCK, 1), ahead, RECORD(CUT, 0));

    g_autofree char *story = read_thread(TL_SLOT_ENDED);
    assert_text(story, "cut 0; gone 0; ");
}

/* Stands for a thread that is dropping events, and resumes while the sweep is under way. */
static void resume_in_chunk_1(void *story, uint32_t slot, tl_event *events, size_t count)
{
    on_events(story, slot, events, count);
    if (events[0].type != TL_EVENT_CUT)
        return;
    WRITE(1, RECORD(CLOCK, 1), (uint64_t)tl_now(), RECORD(GAP, 3), 6, 1, 0);
    ring->chunks[0][5] = 1;
    ring->chunks[0][4] = RECORD(LINK, 1);
}

Test(rings, a_sweep_leaves_later_chunks_to_the_next_but_tells_of_all_earlier_loss)
{
    const char *const stories[] = {"cut 0; 0 is 42 w; loss 6; ",
                                   "cut 0; 0 is 42 w; loss 6; loss 0; lost end 0; "};
    for (int n_sweeps = 1; n_sweeps <= 2; n_sweeps++) {
        ring->chunks_taken[0] = 0;
        WRITE(0, RECORD(CUT, 0), RECORD(THREAD, 2), 42, 'w');
        ring->slots[0].lost = 6;
        ring->slots[0].lost_ends = 1;

        g_autofree char *story = read_thread_with(TL_SLOT_LIVE, resume_in_chunk_1, n_sweeps);
        assert_text(story, stories[n_sweeps - 1]);
    }
}

/* Each sweep finds one more end: first a little earlier, as after a refit, then much earlier. */
static void step_back(void *story, uint32_t slot, tl_event *events, size_t count)
{
    on_events(story, slot, events, count);
    if (!ring->chunks[0][1])
        ring->chunks[0][1] = WORD(8999800, TL_RECORD_END);
    else
        ring->chunks[0][2] = WORD(5, TL_RECORD_END);
}

Test(rings, a_refit_between_sweeps_does_not_turn_time_back_but_a_broken_clock_shows)
{
    WRITE(0, WORD(9000000, TL_RECORD_END));
    g_autofree char *story = read_thread_with(TL_SLOT_LIVE, step_back, 3);
    assert_text(story, "end 9000000; end 9000000; end 5; ");
}

Test(rings, a_bad_record_stops_the_reader_with_the_reason_and_keeps_what_came_before)
{
    const struct {
        uint64_t first, second;
        const char *reason;
    } faults[] = {{RECORD(LINK, 1), TL_RING_CHUNKS, "no chunk"},
                  {RECORD(LINK, 1), 0, "free chunk"},
                  {RECORD(GAP, 2), 0, "wrong length"},
                  {RECORD(ARG, 2000), 0, "wrong length"},
                  {RECORD(ARG, 2), UINT64_C(9) << 32, "unknown type"},
                  {WORD(0, 200), 0, "unknown type"}};

    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        WRITE(0, WORD(5, TL_RECORD_END), faults[i].first, faults[i].second);
        g_autofree char *story = read_thread(TL_SLOT_LIVE);
        cr_assert(g_str_has_prefix(story, "end 5; "));
        assert_contains(story, faults[i].reason);
    }
}

Test(rings, a_chunk_of_random_records_with_no_link_always_ends_in_a_problem)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int round = 0; round < 300; round++) {
        for (size_t i = 0; i < TL_RING_CHUNK_WORDS; i++) {
            uint32_t type =
                TL_RECORD_THREAD + below(random, TL_RECORD_TYPE_COUNT - TL_RECORD_THREAD);
            uint32_t tag = (3 + below(random, 1 + (size_t)round * 2)) << TL_TAG_TYPE_BITS | type;
            ring->chunks[0][i] =
                WORD(below(random, 1000), below(random, 4) ? TL_TAG_BEGIN | tag : tag);
        }
        g_autofree char *story = read_thread(TL_SLOT_LIVE);
        assert_contains(story, "the shared memory holds");
    }
}

static void declare(tl_declaration_type type, const void *body, uint16_t size)
{
    tl_declaration_header header = {(uint16_t)type, size, 1};
    memcpy(ring->log + ring->log_size, &header, sizeof header);
    memcpy(ring->log + ring->log_size + sizeof header, body, size);
    ring->log_size += (uint32_t)sizeof header + TL_ROUND_UP(size, 4u);
}

static void declare_one_of_each(void)
{
    ring->log_size = 0;
    declare(TL_DECLARE_NAME, "name", sizeof "name");
    declare(TL_DECLARE_DEVICE, &(tl_group_declaration){1, 2}, sizeof(tl_group_declaration));
    declare(TL_DECLARE_COUNTER,
            &(tl_counter_declaration){1, 1, .device = 1, .cores = 2, .resolution = 1},
            sizeof(tl_counter_declaration));
    declare(TL_DECLARE_ENTITY, "", 0);
    declare(TL_DECLARE_LINK, &(tl_fact_declaration){1, 1, 1}, sizeof(tl_fact_declaration));
}

Test(rings, the_log_is_read_in_order_and_refuses_a_reference_to_nothing)
{
    tl_ring_log log = {0};
    tl_declaration entry;

    declare_one_of_each();
    cr_assert(tl_ring_log_next(&log, ring, &entry));
    assert_text(entry.text, "name");
    while (tl_ring_log_next(&log, ring, &entry))
        continue;
    cr_assert(!log.problem && log.n_cells == 2 && entry.type == TL_DECLARE_LINK);

    declare(TL_DECLARE_LABEL, &(tl_fact_declaration){1, 1, 2}, sizeof(tl_fact_declaration));
    cr_assert_not(tl_ring_log_next(&log, ring, &entry));
    assert_contains(log.problem, "malformed");
}

Test(rings, a_damaged_log_yields_only_what_is_safe_to_use)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 20000; round++) {
        tl_ring_log log = {0};
        declare_one_of_each();
        ring->log[below(random, ring->log_size)] = (uint8_t)g_rand_int(random);
        if (round % 8 == 0)
            ring->log_size = g_rand_int(random);

        for (tl_declaration entry; tl_ring_log_next(&log, ring, &entry);) {
            if (entry.type == TL_DECLARE_COUNTER)
                assert_equal(entry.counter.name <= 1 && entry.counter.device <= 1, true);
            assert_equal(log.n_cells <= TL_RING_MAX_CELLS, true);
        }
        assert_equal(log.problem || log.offset == ring->log_size, true);
    }
}
