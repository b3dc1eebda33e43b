/* A recording that lasts as long as its command, and whose bytes go to -o as they arrive. */
#pragma once
#include "cli/connection.h"
#include "cli/output.h"

#include <signal.h>

typedef struct {
    connection daemon;
    output file;
    Ctl__Reply *started, *finished;
    bool has_failed;
} stream;

/* For a target. The file is named after the first process that matches. */
bool stream_open_file(stream *self, const options *given);

/* Returns once every process that matches is recording. Open `file` first. */
bool stream_start(stream *self, const options *given);

/* Stores what has arrived. False once no more will. */
bool stream_receive(stream *self);

/* Ends the recording, if it has not ended, and stores the rest. */
void stream_stop(stream *self, const char *reason);

/* In place of all three: stores what the daemon has kept of the target. */
void stream_take_snapshot(stream *self, const options *given);

/* Closes the file and tells how it went: on standard error, and as JSON if that was asked for.
 * Returns whether the capture is whole. */
bool stream_conclude(stream *self, const options *given);

void stream_clear(stream *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stream, stream_clear)

/* Blocks the signals, and returns a signalfd for them. `numbers` ends with 0. */
int catch_signals(const int *numbers);
