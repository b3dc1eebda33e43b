/* A host whose allocator makes spans, with a new name each time, also while the agent allocates. */
#include <tapline.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void *__libc_calloc(size_t count, size_t size); /* NOLINT(*-reserved-identifier,cert-dcl*) */

void *calloc(size_t count, size_t size)
{
    static _Atomic unsigned n_calls;
    char name[32];
    snprintf(name, sizeof name, "calloc %u", n_calls++);
    tapline_counter_add(tapline_counter_new("memory", name, NULL, TAPLINE_DELTA), 1);
    TAPLINE_SPAN(name);
    return __libc_calloc(count, size);
}

int main(void)
{
    tapline_init();
    pid_t child = fork();
    for (int i = 0; i < 1000; i++) {
        TAPLINE_SPAN("work");
        void *volatile memory = calloc(1, 1);
        free(memory);
    }
    return child > 0 && waitpid(child, NULL, 0) < 0;
}
