/* The commands, a file each. They return the exit status. */
#pragma once

enum {
    EXIT_USAGE = 2
};

typedef struct {
    const char *name;
    const char *arguments;
    const char *summary; /* one line, for the list of commands */
    const char *details; /* may be NULL */
    const char *examples;
    int (*run)(int argc, char **argv);
} command;

extern const command run_command, ps_command, record_command, timeline_command, counters_command,
    ls_command, get_command, rm_command, info_command, report_command, diff_command, top_command,
    query_command, export_command, snapshot_command, trigger_command, doctor_command;
