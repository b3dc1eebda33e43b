/* The memory that an agent shares, as the daemon reads it. ring_picture.h describes the input. */
#include "daemon/ring_source.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/ring_picture.h"
#include "tests/fuzz/sink.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static int memory_fd;
static tl_ring *ring;
static size_t log_size;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    memory_fd = memfd_create("ring", MFD_ALLOW_SEALING);
    require(ftruncate(memory_fd, sizeof *ring) == 0);
    require(fcntl(memory_fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
    require(ring != MAP_FAILED);
    return 0;
}

/* Copies as much of the next section as fits, and returns how much that is. */
static size_t take_section(tl_reader *in, void *room, size_t capacity)
{
    const uint8_t *start = in->next;
    const uint8_t *end = memmem(start, in->left, RING_SECTION_END, strlen(RING_SECTION_END));
    size_t size = end ? (size_t)(end - start) : in->left;

    tl_read_bytes(in, end ? size + strlen(RING_SECTION_END) : size);
    memcpy(room, start, MIN(size, capacity));
    return MIN(size, capacity);
}

static void write_round(tl_reader *in)
{
    ring_picture picture = {0};
    take_section(in, &picture, sizeof picture);
    log_size += take_section(in, ring->log + log_size, sizeof ring->log - log_size);

    ring->log_size = (uint32_t)log_size + (uint32_t)picture.log_size_error;
    ring->chunks_taken[0] = picture.chunks_taken;
    ring->lost_without_slot = picture.lost_without_slot;
    ring->n_slots = picture.n_slots;
    for (size_t i = 0; i < PICTURED_SLOTS; i++) {
        ring->slots[i].state = picture.slots[i].state;
        ring->slots[i].head = picture.slots[i].head;
        ring->slots[i].lost = picture.slots[i].lost;
        ring->slots[i].lost_ends = picture.slots[i].lost_ends;
    }

    size_t filler = picture.filler % TL_RING_CHUNK_WORDS;
    for (size_t i = 0; i < PICTURED_CHUNKS; i++) {
        uint64_t *words = (uint64_t *)ring->chunks[i];
        for (size_t word = 0; word < filler; word++)
            words[word] = TL_RECORD_END;
        take_section(in, words + filler, (TL_RING_CHUNK_WORDS - filler) * sizeof *words);
    }
}

static void wipe_ring(void)
{
    memset(ring, 0, offsetof(tl_ring, slots[PICTURED_SLOTS]));
    memset((void *)ring->chunks, 0, PICTURED_CHUNKS * sizeof ring->chunks[0]);
    memset(ring->log, 0, log_size);
    log_size = 0;
    ring->preamble = (tl_ring_preamble){TL_RING_MAGIC, .clock = TL_CLOCK_RAW};
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    feed to = sink_open();
    tl_problem problem;

    wipe_ring();
    ring_source *source = ring_source_new(memory_fd, to, &problem);
    require(source);
    for (tl_reader in = tl_reader_of(bytes, size); in.left > 0 && !ring_source_problem(source);) {
        write_round(&in);
        ring_source_sweep(source);
    }
    require(to.catalog->counters->len <= TL_RING_MAX_CELLS);

    ring_source_free(source);
    sink_close(to);
    return 0;
}
