/* Command lines, and the options that several commands share. */
#pragma once
#include "capture/filter.h"
#include "cli/command.h"
#include "protocol/control.h"

#include <glib.h>

typedef enum {
    WITH_TARGET = 1 << 0,
    WITH_SAMPLING = 1 << 1, /* what to record */
    WITH_LIMITS = 1 << 2,   /* for how long */
    WITH_OUTPUT = 1 << 3,
    WITH_ARMNN = 1 << 4,
    WITH_COMMAND = 1 << 5, /* options end at the first word that is not one */
    OPTIONAL_TARGET = 1 << 6,
    WITH_FILTER = 1 << 7,  /* which part of a file to read */
    WITH_STORING = 1 << 8, /* for a recording of everything */
    WITH_KEEP = 1 << 9,
    WITH_RECORDING = WITH_SAMPLING | WITH_STORING,
} option_sets;

typedef struct {
    gboolean json, force, armnn;
    char *output;
    Ctl__Target target;
    bool has_target;  /* rather than the --all that stands for none */
    Ctl__Start start; /* with that target */
    tl_filter filter; /* its times are nanoseconds from the capture's start */
    char **arguments; /* what is left, ending in NULL */
    int n_arguments;
} options;

/* Exits on --help and on a wrong call. `own` may be NULL. The result lives until the next call. */
options *parse_options(const command *of, int argc, char **argv, option_sets sets,
                       const GOptionEntry *own);

/* Exits unless the number of arguments is in range. */
void expect_arguments(const command *of, const options *given, int least, int most);

G_NORETURN void exit_with_usage(const command *of, const char *format, ...) G_GNUC_PRINTF(2, 3);
