#include "analysis/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdbool.h>

#define ANONYMOUS "(anonymous namespace)::"
#define ELLIPSIS "..."

enum {
    DEEPEST_TEMPLATE_KEPT = 4
};

char *tl_demangle(const char *name)
{
    char *plain =
        g_str_has_prefix(name, "_Z") ? cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI) : NULL;
    return plain ? plain : g_strdup(name);
}

static bool fits(const GString *name, size_t width)
{
    return (size_t)g_utf8_strlen(name->str, -1) <= width;
}

static void drop_parameters(GString *name)
{
    if (g_str_has_prefix(name->str, "void "))
        g_string_erase(name, 0, strlen("void "));
    g_string_replace(name, ANONYMOUS, "", 0);
    if (!g_str_has_suffix(name->str, ")"))
        return;

    int depth = 0;
    for (size_t at = name->len; at-- > 1;) {
        depth += (name->str[at] == ')') - (name->str[at] == '(');
        if (depth == 0) {
            if (name->str[at - 1] != ' ') /* "Memcpy HtoD (Pageable -> Device)" has none */
                g_string_truncate(name, at);
            return;
        }
    }
}

static void drop_namespaces(GString *name)
{
    size_t kept = 0, word = 0;
    for (size_t at = 0; at < name->len; at++) {
        char c = name->str[at];
        if (c == ':' && name->str[at + 1] == ':' && kept > word) {
            kept = word;
            at++;
            continue;
        }
        name->str[kept++] = c;
        if (!g_ascii_isalnum(c) && c != '_')
            word = kept;
    }
    g_string_truncate(name, kept);
}

static void drop_template_arguments(GString *name, int deepest)
{
    g_autoptr(GString) kept = g_string_new(NULL);
    int depth = 0;

    for (const char *at = name->str; *at; at++) {
        depth -= *at == '>' && depth > 0;
        if (depth <= deepest)
            g_string_append_c(kept, *at);
        depth += *at == '<';
    }
    if (depth == 0) /* otherwise those were not brackets */
        g_string_assign(name, kept->str);
}

static void drop_middle(GString *name, size_t width)
{
    glong room = (glong)(MAX(width, strlen(ELLIPSIS) + 2) - strlen(ELLIPSIS)), tail = room / 3;
    if (g_utf8_strlen(name->str, -1) <= room)
        return;

    const char *from = g_utf8_offset_to_pointer(name->str, room - tail);
    const char *to = g_utf8_offset_to_pointer(name->str + name->len, -tail);
    gssize at = from - name->str;
    g_string_insert(g_string_erase(name, at, to - from), at, ELLIPSIS);
}

char *tl_short_name(const char *name, size_t width)
{
    g_autofree char *plain = tl_demangle(name), *valid = g_utf8_make_valid(plain, -1);
    GString *text = g_string_new(valid);
    bool is_cpp = g_str_has_prefix(valid, "void ") ||
                  (strstr(valid, "::") && strpbrk(valid, "<(")) ||
                  (g_str_has_suffix(valid, ")") && !strchr(valid, ':'));

    if (is_cpp && !fits(text, width))
        drop_parameters(text);
    if (is_cpp && !fits(text, width))
        drop_namespaces(text);
    for (int depth = DEEPEST_TEMPLATE_KEPT; is_cpp && depth > 0 && !fits(text, width); depth--)
        drop_template_arguments(text, depth);
    if (!fits(text, width))
        drop_middle(text, width);
    return g_string_free(text, false);
}
