/* Loads and unloads each of its arguments, on a thread that then exits. It has no tapline of its
 * own. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static void *load_and_unload(void *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    if (!plugin || dlclose(plugin) != 0)
        abort();
    return NULL;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, load_and_unload, argv[i]) != 0)
            return EXIT_FAILURE;
        pthread_join(thread, NULL);
    }
    return EXIT_SUCCESS;
}
