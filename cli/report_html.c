#include "cli/report_html.h"

#include "cli/html/data.h"

/* The files of cli/html, which the build turns into lists of bytes. */
static const unsigned char skeleton[] = {
#include "cli/html/embedded-html.h"
    0};
static const unsigned char style[] = {
#include "cli/html/embedded-css.h"
    0};
static const unsigned char script[] = {
#include "cli/html/embedded-js.h"
    0};

G_STATIC_ASSERT(sizeof skeleton + sizeof style + sizeof script + PAGE_DATA_LIMIT < 5 * 1000 * 1000);

static char *hash_of(const unsigned char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;

    g_checksum_update(checksum, text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

void write_report_page(const tl_analysis *analysis, const char *title, FILE *file)
{
    g_autofree char *style_hash = hash_of(style), *script_hash = hash_of(script);
    g_autofree char *data = page_data(analysis, title);

    /* In the skeleton's order. What is put in a slot is never searched for another. */
    const struct {
        const char *mark, *text;
    } slots[] = {
        {"@STYLE_HASH@", style_hash},       {"@SCRIPT_HASH@", script_hash},
        {"@STYLE@", (const char *)style},   {"@DATA@", data},
        {"@SCRIPT@", (const char *)script},
    };

    const char *rest = (const char *)skeleton;
    for (size_t i = 0; i < G_N_ELEMENTS(slots); i++) {
        const char *mark = strstr(rest, slots[i].mark);
        fwrite(rest, 1, (size_t)(mark - rest), file);
        fputs(slots[i].text, file);
        rest = mark + strlen(slots[i].mark);
    }
    fputs(rest, file);
}
