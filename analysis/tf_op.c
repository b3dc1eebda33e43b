#include "analysis/tf_op.h"

#define LETTERS G_CSET_A_2_Z G_CSET_a_2_z
#define WORD LETTERS G_CSET_DIGITS "_"

static bool is_made_of(const char *text, const char *first, const char *rest)
{
    return *text && strchr(first, *text) && text[1 + strspn(text + 1, rest)] == '\0';
}

/* "a/b/MatMul_3" is a MatMul. */
static char *type_from_name(const char *name)
{
    const char *slash = strrchr(name, '/');
    char *type = g_strdup(slash ? slash + 1 : name), *suffix = strrchr(type, '_');
    if (suffix && is_made_of(suffix + 1, G_CSET_DIGITS, G_CSET_DIGITS))
        *suffix = '\0';
    return type;
}

static char *type_of(const char *name, const char *type)
{
    if (!*type)
        return type_from_name(name);
    if (is_made_of(name, LETTERS G_CSET_DIGITS ".", WORD "./>-") &&
        is_made_of(type, G_CSET_A_2_Z "_", WORD))
        return g_strdup(type);

    g_autofree char *jax =
        g_strndup(type, g_str_has_suffix(type, "]") ? strcspn(type, "[") : strlen(type));
    return is_made_of(jax, G_CSET_a_2_z "_", G_CSET_a_2_z G_CSET_DIGITS "_") ? g_steal_pointer(&jax)
                                                                             : NULL;
}

static char *copy_type(const char *text)
{
    static const char *const copies[] = {"MemcpyHToD", "MemcpyDToH", "MemcpyDToD", "MemcpyHToH"};
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++)
        if (g_ascii_strncasecmp(text, copies[i], strlen(copies[i])) == 0)
            return g_strdup(copies[i]);
    return NULL;
}

bool tl_parse_tf_op(const char *text, GStringChunk *texts, tl_op_name *ret)
{
    const char *colon = strchr(text, ':');
    bool is_dataset = g_str_has_prefix(text, "Iterator:");
    g_autofree char *name =
        colon && !is_dataset ? g_strndup(text, (gsize)(colon - text)) : g_strdup(text);
    g_autofree char *type = is_dataset ? g_strdup("Dataset")
                            : colon    ? type_of(name, colon + 1)
                                       : copy_type(text);

    if (type)
        *ret = (tl_op_name){g_string_chunk_insert_const(texts, name),
                            g_string_chunk_insert_const(texts, type)};
    return type;
}
