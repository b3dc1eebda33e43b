/* How much of the store each user may fill. */
#pragma once
#include "daemon/store.h"

/* The key in the config file's [quota] section. */
const char *space_name(store_space space);

uint64_t space_quota(store_space space);
void space_set_quota(store_space space, uint64_t bytes);

uint64_t space_used(store_space space, uid_t owner);
uint64_t space_left(store_space space, uid_t owner);

/* What to say of a file that does not fit. */
char *space_complaint(store_space space);

/* Deletes a user's oldest automatic snapshots until the rest fit. The newest always stays. */
void space_trim_snapshots(uid_t owner);
