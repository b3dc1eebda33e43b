#include "client/memory.h"

#include "client/guest.h"
#include "client/reserve.h"
#include "common/clock.h"
#include "common/environment.h"
#include "common/text.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

/* Each recovery leaves a ring behind. After these, the agent goes on with plain PIPE. */
enum {
    MAX_RECOVERIES = 4
};

_Atomic(tl_ring *) tl_memory_published;

/* Its holder may take it again: the host's malloc, or its fork handlers, may make spans too.
 * Counted here, since a recursive mutex cannot be unlocked in a forked child. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread unsigned lock_depth __attribute__((tls_model("initial-exec")));

static struct {
    tl_ring *ring;
    tl_guarded_fd fd;
    unsigned n_recoveries;

    /* What the next ring starts with. */
    uint64_t identity;
    uint8_t *log;
    uint32_t log_size;
    uint32_t counts[TL_DECLARE_TYPE_COUNT];
    uint32_t n_cells;
    bool is_level[TL_RING_MAX_CELLS];
    uint64_t levels[TL_RING_MAX_CELLS];
} memory;

void tl_memory_lock(void)
{
    if (lock_depth++ == 0)
        pthread_mutex_lock(&lock);
}

void tl_memory_unlock(void)
{
    if (--lock_depth == 0)
        pthread_mutex_unlock(&lock);
}

tl_ring *tl_memory_ring(void)
{
    return memory.ring;
}

int tl_memory_fd(void)
{
    return tl_guarded_fd_get(&memory.fd);
}

/* With all that a new ring starts with reserved, or else NULL. */
static tl_ring *map(int flags, int fd)
{
    tl_ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (ring == MAP_FAILED)
        return NULL;
    if (tl_reserve_pages(ring, offsetof(tl_ring, slots)) &&
        (memory.n_cells == 0 ||
         tl_reserve_pages(ring->cells, memory.n_cells * sizeof *ring->cells)) &&
        tl_reserve_pages(ring->log, memory.log_size))
        return ring;

    munmap(ring, sizeof *ring);
    return NULL;
}

static tl_ring *map_shared(void)
{
    /* Growing a file past this limit raises SIGXFSZ, which would kill the host. */
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) < 0 || file_size.rlim_cur < sizeof(tl_ring))
        return NULL;
    if (!tl_guarded_fd_adopt(&memory.fd, memfd_create("tapline", MFD_CLOEXEC | MFD_ALLOW_SEALING)))
        return NULL;

    tl_ring *ring = NULL;
    if (ftruncate(memory.fd.fd, sizeof *ring) == 0 &&
        fcntl(memory.fd.fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        ring = map(MAP_SHARED, memory.fd.fd);
    if (!ring)
        tl_guarded_fd_close(&memory.fd);
    return ring;
}

static void write_preamble(tl_ring_preamble *preamble)
{
    const char *token = tl_getenv("TAPLINE_TOKEN"), *clock = tl_getenv("TAPLINE_CLOCK");
    tl_text job = tl_text_shorten(tl_job_id(), TL_RING_MAX_JOB);

    preamble->magic = TL_RING_MAGIC;
    preamble->parent_identity = memory.identity;
    if (getrandom(&memory.identity, sizeof memory.identity, GRND_NONBLOCK) < 0)
        memory.identity = (uint64_t)tl_now() << 22 | (uint64_t)getpid();
    preamble->identity = memory.identity;
    preamble->token = token ? strtoull(token, NULL, 16) : 0;
    preamble->clock = clock && strcmp(clock, "raw") == 0 ? TL_CLOCK_RAW : tl_clock_choose();
    preamble->rank = tl_job_rank();
    memcpy(preamble->job, job.data, job.size);
}

static void save_levels(void)
{
    for (uint32_t cell = 0; memory.ring && cell < memory.n_cells; cell++)
        if (memory.is_level[cell])
            memory.levels[cell] = atomic_load(&memory.ring->cells[cell].bits);
}

tl_ring *tl_memory_create(void)
{
    tl_ring *ring = map_shared();
    if (!ring)
        ring = map(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (!ring)
        return NULL;
    /* A core dump would fill in all the pages that were never touched. */
    madvise(ring, sizeof *ring, MADV_DONTDUMP);

    write_preamble(&ring->preamble);
    ring->never_wait = tl_getenv("TAPLINE_NEVER_WAIT") != NULL; /* until a reader says */
    for (uint32_t cell = 0; cell < memory.n_cells; cell++)
        atomic_store(&ring->cells[cell].bits, memory.levels[cell]);

    if (memory.log) {
        memcpy(ring->log, memory.log, memory.log_size);
        atomic_store(&ring->log_size, memory.log_size);
    }
    if (memory.log && !memory.ring) { /* the last of the parent's */
        uint8_t *start = tl_page_start(memory.log);
        munmap(start, (size_t)(memory.log + TL_RING_LOG_SIZE - start));
    }

    memory.log = ring->log;
    return memory.ring = ring;
}

void tl_memory_recover(bool is_partly_read)
{
    bool is_fit = !is_partly_read && tl_memory_fd() >= 0;
    if (is_fit || memory.fd.fd == 0)
        return;

    tl_guarded_fd_close(&memory.fd);
    if (memory.n_recoveries == MAX_RECOVERIES)
        return;

    memory.n_recoveries++;
    save_levels();
    if (tl_memory_create())
        atomic_store(&tl_memory_published, memory.ring);
}

/* The page that holds its last byte is there already. */
static bool extend_log(size_t size)
{
    uint8_t *end = memory.log + memory.log_size;
    return (memory.log_size > 0 && tl_page_start(end - 1) == tl_page_start(end + size - 1)) ||
           tl_reserve(memory.ring, end, size);
}

uint32_t tl_memory_declare(tl_declaration_type type, const void *body, size_t size,
                           uint32_t *ret_offset)
{
    /* A name's NUL, like the padding, is there already. */
    tl_declaration_header header = {(uint16_t)type, (uint16_t)(size + (type == TL_DECLARE_NAME)),
                                    memory.counts[type] + 1};
    size_t offset = memory.log_size + sizeof header;
    size_t end = offset + TL_ROUND_UP(header.size, 4u);
    if (end > TL_RING_LOG_SIZE || (type == TL_DECLARE_NAME && header.number == TL_RING_MAX_NAMES) ||
        !extend_log(end - memory.log_size))
        return 0;

    memcpy(memory.log + memory.log_size, &header, sizeof header);
    if (size > 0)
        memcpy(memory.log + offset, body, size);
    memory.log_size = (uint32_t)end;
    /* Pairs with the acquire in tl_ring_log_next(). */
    atomic_store_explicit(&memory.ring->log_size, memory.log_size, memory_order_release);

    if (ret_offset)
        *ret_offset = (uint32_t)offset;
    return ++memory.counts[type];
}

void tl_memory_use_cell(uint32_t cell, bool is_level)
{
    memory.is_level[cell] = is_level;
    memory.n_cells = cell + 1;
}

void tl_memory_before_fork(void)
{
    save_levels();
}

/* Most children exec or exit without an event, so the log is copied only when they make one. What
 * is in it never changes, so the parent can go on appending meanwhile. */
void tl_memory_after_fork_in_child(void)
{
    if (memory.ring)
        munmap(memory.ring, (size_t)(tl_page_start(memory.log) - (uint8_t *)memory.ring));
    tl_guarded_fd_close(&memory.fd);
    memory.ring = NULL;
    atomic_store(&tl_memory_published, NULL);
}
