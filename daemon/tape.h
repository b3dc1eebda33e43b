/* The sink that writes all of a recording to one file: in the store, or a spool for its command. */
#pragma once
#include "daemon/recording.h"

sink_maker tape_new;
