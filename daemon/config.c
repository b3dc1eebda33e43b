#include "daemon/config.h"

#include "capture/error.h"
#include "capture/units.h"
#include "common/environment.h"
#include "daemon/keep.h"
#include "daemon/space.h"

#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "tapline/taplined.conf"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum {
    MAX_SIZE = 1 << 20
};

static char *loaded_path;

const char *config_path(void)
{
    return loaded_path ? loaded_path : "";
}

/* Without the quotes and the trailing comment that people add, and that GLib would keep. */
static char *value_of(GKeyFile *file, const char *section, const char *key)
{
    g_autofree char *raw = g_key_file_get_value(file, section, key, NULL);
    g_auto(GStrv) parts =
        g_regex_split_simple("^(?|\"(.*?)\"|'(.*?)'|(.*?))(?:(?:^|\\s+)[#;].*)?\\s*$", raw, 0, 0);
    return g_strdup(parts[0] && parts[1] ? parts[1] : "");
}

static bool set_quota(const char *key, const char *value, GError **error)
{
    for (store_space space = 0; space < SPACE_COUNT; space++) {
        uint64_t bytes;
        if (!g_str_equal(key, space_name(space)))
            continue;
        if (!parse_size(value, &bytes, error))
            return false;
        space_set_quota(space, bytes);
        return true;
    }
    return tl_fail(error, "there is no quota '%s'", key);
}

static bool read_quotas(GKeyFile *file, const char *section, GError **error)
{
    g_auto(GStrv) keys = g_key_file_get_keys(file, section, NULL, NULL);
    for (char **key = keys; *key; key++) {
        g_autofree char *value = value_of(file, section, *key);
        if (!set_quota(*key, value, error))
            return false;
    }
    return true;
}

/* For the keys that are not the rule's. It borrows `value`. */
static bool set_request(Ctl__Start *request, const char *key, char *value, GError **error)
{
    Ctl__Target *target = request->target;
    if (g_str_equal(key, "counters"))
        request->counters = value;
    else if (g_str_equal(key, "step-span"))
        request->step_span = value;
    else if (g_str_equal(key, "period"))
        return parse_duration(value, &request->period_ns, error);
    else if (target->by_case != CTL__TARGET__BY_ALL)
        return tl_fail(error, "give only one of name and job");
    else if (g_str_equal(key, "name"))
        *target = (Ctl__Target){target->base, CTL__TARGET__BY_NAME, .name = value};
    else
        *target = (Ctl__Target){target->base, CTL__TARGET__BY_JOB, .job = value};
    return true;
}

static bool read_trigger(GKeyFile *file, const char *section, GError **error)
{
    static const char *const request_keys[] = {"name",   "job",       "counters",
                                               "period", "step-span", NULL};
    gsize n_keys;
    g_auto(GStrv) keys = g_key_file_get_keys(file, section, &n_keys, NULL);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);

    Ctl__Target target = {PROTOBUF_C_MESSAGE_INIT(&ctl__target__descriptor), CTL__TARGET__BY_ALL,
                          .all = true};
    Ctl__Start request = CTL__START__INIT;
    request.target = &target;
    request.in_store = true;
    request.counters = "*";
    request.period_ns = TL_DEFAULT_PERIOD_NS;

    for (gsize i = 0; i < n_keys; i++) {
        char *value = value_of(file, section, keys[i]);
        g_ptr_array_add(values, value);
        Ctl__Setting setting = {PROTOBUF_C_MESSAGE_INIT(&ctl__setting__descriptor), keys[i], value};
        if (!*value)
            return tl_fail(error, "%s has no value", keys[i]);
        if (!g_strv_contains(request_keys, keys[i]))
            g_ptr_array_add(settings, g_memdup2(&setting, sizeof setting));
        else if (!set_request(&request, keys[i], value, error))
            return false;
    }
    request.trigger = (Ctl__Setting **)settings->pdata;
    request.n_trigger = settings->len;

    identity owner = {CONFIG_PID, geteuid(), .is_admin = true};
    const char *fault =
        settings->len > 0 ? recording_find_fault(&request, &owner) : "it has no condition";
    return fault ? tl_fail(error, "%s", fault)
                 : recording_start(&request, &owner, processes_all(), keep_new, error) != NULL;
}

static bool read_section(GKeyFile *file, const char *section, GError **error)
{
    g_auto(GStrv) keys = g_key_file_get_keys(file, section, NULL, NULL);
    for (char **key = keys; *key; key++)
        if (g_strv_contains((const char *const *)key + 1, *key)) /* GLib would take the last */
            return tl_fail(error, "%s is given twice", *key);

    if (g_str_equal(section, "quota"))
        return read_quotas(file, section, error);
    if (g_str_has_prefix(section, "trigger"))
        return read_trigger(file, section, error);
    return tl_fail(error, "the sections are [quota] and [trigger NAME]");
}

/* GLib would merge them, and so make one trigger out of two. */
static bool has_twin_sections(const char *text, gsize n_sections)
{
    g_auto(GStrv) pieces = g_regex_split_simple("^[ \\t]*\\[", text, G_REGEX_MULTILINE, 0);
    return g_strv_length(pieces) > n_sections + 1;
}

static bool read_file(const char *path, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *bytes = NULL;
    struct stat status;
    gsize size, n_sections;

    if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > MAX_SIZE))
        return tl_fail(error, "it is not a plain file of at most 1 MiB");
    if (!g_file_get_contents(path, &bytes, &size, error))
        return false;
    if (!g_utf8_validate(bytes, (gssize)size, NULL))
        return tl_fail(error, "it is not UTF-8 text");

    GKeyFileFlags flags = G_KEY_FILE_KEEP_TRANSLATIONS; /* or `name[0]` would pass unseen */
    const char *text =
        bytes + (g_str_has_prefix(bytes, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    if (!g_key_file_load_from_data(file, text, (gsize)-1, flags, error))
        return false;

    g_auto(GStrv) sections = g_key_file_get_groups(file, &n_sections);
    if (has_twin_sections(text, n_sections))
        return tl_fail(error, "two sections have the same name");
    for (char **section = sections; *section; section++) {
        if (!read_section(file, *section, error)) {
            g_prefix_error(error, "[%s]: ", *section);
            return false;
        }
    }
    return true;
}

bool config_load(const char *path, bool is_system, GError **error)
{
    g_autofree char *usual =
        g_build_filename(is_system ? "/etc" : g_get_user_config_dir(), FILE_NAME, NULL);
    path = path ? path : tl_getenv("TAPLINE_CONFIG");
    if (!path && !g_file_test(usual, G_FILE_TEST_EXISTS))
        return true;

    loaded_path = g_canonicalize_filename(path ? path : usual, NULL);
    if (read_file(loaded_path, error))
        return true;
    g_prefix_error(error, "%s: ", loaded_path);
    return false;
}
