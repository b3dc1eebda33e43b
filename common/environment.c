#include "common/environment.h"

#include <limits.h>
#include <stdlib.h>

const char *tl_getenv(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static const char *first_set(const char *const *names)
{
    for (; *names; names++) {
        const char *value = tl_getenv(*names);
        if (value)
            return value;
    }
    return "";
}

const char *tl_job_id(void)
{
    static const char *const names[] = {"TAPLINE_JOB", "SLURM_JOB_ID", "TORCHELASTIC_RUN_ID",
                                        "JOB_ID", NULL};
    return first_set(names);
}

int tl_job_rank(void)
{
    static const char *const names[] = {"TAPLINE_RANK", "SLURM_PROCID", "RANK", "RANK_ID", NULL};
    const char *text = first_set(names);
    char *end;
    long rank = strtol(text, &end, 10);
    return end == text || *end || rank < 0 || rank > INT_MAX ? -1 : (int)rank;
}
