#include "cli/options.h"

#include "capture/error.h"
#include "capture/help.h"
#include "capture/units.h"
#include "cli/message.h"
#include "common/clock.h"

#include <unistd.h>

#define DEFAULT_MAX_SIZE UINT64_C(16000000000)

/* GLib calls back with no context of ours, and there is one command line. */
static options parsed;

static gboolean parse_count(const char *option, const char *text, uint64_t most, uint64_t *ret,
                            GError **error)
{
    return g_ascii_string_to_unsigned(text, 10, 1, most, ret, NULL) ||
           tl_fail(error, "%s takes a whole number above 0, not '%s'", option, text);
}

static gboolean on_target(const char *option, const char *value, void *unused, GError **error)
{
    Ctl__Target *target = &parsed.target;
    uint64_t pid;
    (void)unused;

    if (target->by_case != CTL__TARGET__BY__NOT_SET)
        return tl_fail(error, "give only one of --pid, --name, --job and --all");
    if (strcmp(option, "--all") == 0)
        *target = (Ctl__Target){target->base, CTL__TARGET__BY_ALL, .all = true};
    else if (strcmp(option, "--name") == 0)
        *target = (Ctl__Target){target->base, CTL__TARGET__BY_NAME, .name = g_strdup(value)};
    else if (strcmp(option, "--job") == 0)
        *target = (Ctl__Target){target->base, CTL__TARGET__BY_JOB, .job = g_strdup(value)};
    else if (parse_count(option, value, INT32_MAX, &pid, error))
        *target = (Ctl__Target){target->base, CTL__TARGET__BY_PID, .pid = (int32_t)pid};
    return target->by_case != CTL__TARGET__BY__NOT_SET;
}

static gboolean on_duration(const char *option, const char *value, void *unused, GError **error)
{
    (void)option, (void)unused;
    return parse_duration(value, &parsed.start.duration_ns, error);
}

static gboolean on_keep(const char *option, const char *value, void *unused, GError **error)
{
    (void)option, (void)unused;
    return parse_duration(value, &parsed.start.keep_ns, error);
}

static gboolean on_max_size(const char *option, const char *value, void *unused, GError **error)
{
    (void)option, (void)unused;
    return parse_size(value, &parsed.start.max_size, error);
}

static gboolean on_steps(const char *option, const char *value, void *unused, GError **error)
{
    (void)unused;
    return parse_count(option, value, INT64_MAX, &parsed.start.steps, error);
}

static gboolean on_period(const char *option, const char *value, void *unused, GError **error)
{
    (void)unused;
    return parse_duration(value, &parsed.start.period_ns, error) &&
           (parsed.start.period_ns >= TL_MS || tl_fail(error, "%s must be 1ms or more", option));
}

static gboolean on_filter_time(const char *option, const char *value, void *unused, GError **error)
{
    (void)unused;
    if (strcmp(option, "--to") == 0)
        return parse_duration(value, &parsed.filter.until, error);
    return g_regex_match_simple("^0[a-z]*$", value, 0, 0) ||
           parse_duration(value, &parsed.filter.from, error);
}

static gboolean on_filter_step(const char *option, const char *value, void *unused, GError **error)
{
    tl_filter *filter = &parsed.filter;
    g_auto(GStrv) parts =
        g_regex_split_simple("^(-?\\d+)(?:(?:-|:|\\.\\.)(-?\\d+))?$", value, 0, 0);
    guint count = g_strv_length(parts);
    (void)unused;

    filter->by_step =
        count >= 3 &&
        g_ascii_string_to_signed(parts[1], 10, INT64_MIN, INT64_MAX, &filter->first_step, NULL) &&
        g_ascii_string_to_signed(parts[count > 3 ? 2 : 1], 10, filter->first_step, INT64_MAX,
                                 &filter->last_step, NULL);
    return filter->by_step ||
           tl_fail(error, "%s takes a number, or a range such as 3-5, not '%s'", option, value);
}

static gboolean on_filter_pid(const char *option, const char *value, void *unused, GError **error)
{
    int64_t pid = 0;
    (void)unused;
    parsed.filter.by_pid = g_ascii_string_to_signed(value, 10, INT32_MIN, INT32_MAX, &pid, NULL);
    parsed.filter.pid = (int32_t)pid;
    return parsed.filter.by_pid ||
           tl_fail(error, "%s takes a whole number, not '%s'", option, value);
}

/* Text is taken as a file name is, byte for byte, whatever the locale. */
#define CALLBACK(function) G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, function
#define FLAG(variable) 0, G_OPTION_ARG_NONE, &(variable)
#define TEXT(variable) 0, G_OPTION_ARG_FILENAME, &(variable)

static const struct {
    option_sets set;
    GOptionEntry entry;
} shared_options[] = {
    {WITH_TARGET,
     {"pid", 'p', CALLBACK(on_target), "Target: this process and its descendants", "N"}},
    {WITH_TARGET, {"name", 0, CALLBACK(on_target), "Target: processes with such a name", "GLOB"}},
    {WITH_TARGET, {"job", 0, CALLBACK(on_target), "Target: the processes of this job", "ID"}},
    {WITH_TARGET,
     {"all", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, on_target,
      "Target: every process, later ones too"}},
    {WITH_LIMITS, {"duration", 'd', CALLBACK(on_duration), "Stop after this long", "DUR"}},
    {WITH_LIMITS, {"steps", 0, CALLBACK(on_steps), "Record this many whole steps, then stop", "N"}},
    {WITH_OUTPUT,
     {"output", 'o', TEXT(parsed.output),
      "Write here; %h is the host, %j the job, %r the rank, %p the pid", "FILE"}},
    {WITH_OUTPUT, {"force", 'f', FLAG(parsed.force), "Replace FILE if it exists"}},
    {WITH_KEEP,
     {"keep", 0, CALLBACK(on_keep), "Hold only the last DUR, to be saved by snapshot or at a crash",
      "DUR"}},
    {WITH_SAMPLING,
     {"counters", 0, TEXT(parsed.start.counters),
      "Sample only these counters, by name or category/name (default: all)", "GLOB"}},
    {WITH_SAMPLING,
     {"period", 0, CALLBACK(on_period), "Sample counters this often (default: 10ms)", "DUR"}},
    {WITH_STORING,
     {"max-size", 0, CALLBACK(on_max_size),
      "Fail rather than let the capture grow past this (default: 16GB)", "SIZE"}},
    {WITH_STORING,
     {"never-wait", 0, FLAG(parsed.start.never_wait),
      "Drop and count events rather than wait for the daemon"}},
    {WITH_FILTER,
     {"from", 0, CALLBACK(on_filter_time), "Only what starts this far into the capture, or later",
      "DUR"}},
    {WITH_FILTER, {"to", 0, CALLBACK(on_filter_time), "Only what starts before this", "DUR"}},
    {WITH_FILTER,
     {"step", 0, CALLBACK(on_filter_step),
      "Only these steps, with the device work that they launched", "N[-M]"}},
    {WITH_FILTER, {"pid", 'p', CALLBACK(on_filter_pid), "Only this process", "N"}},
    {WITH_FILTER,
     {"name", 0, TEXT(parsed.filter.name), "Only spans and counters with such a name", "GLOB"}},
    {WITH_FILTER | WITH_SAMPLING,
     {"step-span", 0, TEXT(parsed.start.step_span), "Take the spans with such a name as the steps",
      "GLOB"}},
    {WITH_ARMNN, {"armnn", 0, FLAG(parsed.armnn), "Have the daemon listen for Arm NN programs"}},
    {0, {"json", 0, FLAG(parsed.json), "Print the result as JSON"}},
};

void exit_with_usage(const command *of, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);

    g_autofree char *cure =
        g_strdup_printf("tapline %s %s (--help tells more)", of->name, of->arguments);
    fail(what, NULL, cure);
    _exit(EXIT_USAGE); /* no cleanup attribute runs, which exit() would have reported as leaks */
}

void expect_arguments(const command *of, const options *given, int least, int most)
{
    if (given->n_arguments < least)
        exit_with_usage(of, "%s needs an argument", of->name);
    if (given->n_arguments > most)
        exit_with_usage(of, "unexpected argument '%s'", given->arguments[most]);
}

static GOptionContext *new_context(const command *of, option_sets sets, const GOptionEntry *own)
{
    g_autofree char *program = g_strconcat("tapline ", of->name, NULL);
    g_autofree char *summary =
        g_strconcat(of->summary, ".", of->details ? "\n\n" : NULL, of->details, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", of->examples, NULL);
    GOptionContext *context = g_option_context_new(of->arguments);

    g_set_prgname(program);
    g_set_print_handler(tl_print_help);
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context, examples);
    g_option_context_set_strict_posix(context, (sets & WITH_COMMAND) != 0);
    if (own)
        g_option_context_add_main_entries(context, own, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(shared_options); i++)
        if (shared_options[i].set == 0 || shared_options[i].set & sets)
            g_option_context_add_main_entries(context,
                                              (GOptionEntry[]){shared_options[i].entry, {0}}, NULL);
    return context;
}

options *parse_options(const command *of, int argc, char **argv, option_sets sets,
                       const GOptionEntry *own)
{
    g_autoptr(GOptionContext) context = new_context(of, sets, own);
    g_autoptr(GError) error = NULL;

    parsed =
        (options){.target = CTL__TARGET__INIT, .start = CTL__START__INIT, .filter = TL_EVERYTHING};
    parsed.start.target = &parsed.target;
    parsed.start.period_ns = TL_DEFAULT_PERIOD_NS;
    parsed.start.max_size = sets & WITH_STORING ? DEFAULT_MAX_SIZE : 0;
    parsed.start.counters = parsed.start.step_span = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        exit_with_usage(of, "%s", error->message);

    parsed.has_target = parsed.target.by_case != CTL__TARGET__BY__NOT_SET;
    if (sets & WITH_TARGET && !parsed.has_target) {
        if (!(sets & OPTIONAL_TARGET))
            exit_with_usage(of, "%s needs a target: --pid N, --name GLOB, --job ID or --all",
                            of->name);
        on_target("--all", NULL, NULL, NULL);
    }
    if (parsed.json && g_strcmp0(parsed.output, "-") == 0)
        exit_with_usage(of, "-o - and --json cannot share standard output");
    if (parsed.start.keep_ns && parsed.start.steps)
        exit_with_usage(of, "--keep and --steps do not go together");
    if (parsed.filter.from >= parsed.filter.until)
        exit_with_usage(of, "--to must be later than --from");
    if (!parsed.start.counters)
        parsed.start.counters = "*";

    int first = argc > 1 && strcmp(argv[1], "--") == 0 ? 2 : 1; /* GLib may leave it in */
    parsed.arguments = argv + first;
    parsed.n_arguments = argc - first;
    parsed.arguments[parsed.n_arguments] = NULL;
    return &parsed;
}
