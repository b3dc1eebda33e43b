/* Built twice, with two names. */
#include <tapline.h>

__attribute__((constructor)) static void on_load(void)
{
    tapline_init();
    TAPLINE_SPAN(PLUGIN_NAME);
}
