/* The terminal's full screen, and its keys. There is one. */
#pragma once
#include "cli/top_tally.h"

/* False if standard output is no terminal, or one that cannot move its cursor. */
bool top_screen_open(top_period period, char sort_key);

/* Gives the terminal back as it was. It may be called at any time, and again. */
void top_screen_close(void);

/* Keeps references to the frames, unless the screen is paused. */
void top_screen_show(json_t *const frames[TOP_PERIOD_COUNT]);
void top_screen_resize(void);

/* Call it when standard input is readable. False if the user quits. */
bool top_screen_take_keys(void);
