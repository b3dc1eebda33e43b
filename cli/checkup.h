/* The checks of `tapline doctor`. Each adds rows of {status, what, finding, cure}. */
#pragma once
#include "cli/options.h"
#include "cli/table.h"

typedef struct {
    json_t *rows;
    bool has_problem;
    const char *subject; /* of the check in hand */
} checkup;

typedef enum {
    VERDICT_OK,
    VERDICT_NOTE,
    VERDICT_PROBLEM
} verdict;

/* `cure` may be NULL. */
void checkup_add(checkup *self, verdict status, const char *what, const char *cure,
                 const char *format, ...) G_GNUC_PRINTF(5, 6);

void check_machine(checkup *self);
bool check_daemon(checkup *self, const options *given); /* false if none answers */
void check_processes(checkup *self, const options *given);
