/* What the environment says about the job that a process belongs to. */
#pragma once

/* NULL if the variable is unset or empty, or if the program is set-uid. */
const char *tl_getenv(const char *name);

const char *tl_job_id(void); /* "" if there is none */
int tl_job_rank(void);       /* -1 if there is none */
