#include "analysis/alarm_rule.h"
#include "capture/units.h"
#include "cli/connection.h"
#include "cli/message.h"
#include "cli/table.h"

#include <limits.h>
#include <stdio.h>

static const column columns[] = {
    {"id", "ID", CELL_ID},
    {"target", "TARGET", CELL_TEXT},
    {"processes", "PROCESSES", CELL_COUNT},
    {"before_ns", "BEFORE", CELL_DURATION},
    {"after_ns", "AFTER", CELL_DURATION},
    {"cooldown_ns", "COOL-DOWN", CELL_DURATION},
    {"max", "MAX", CELL_COUNT},
    {"fired", "FIRED", CELL_COUNT},
    {"condition", "WHEN", CELL_TEXT},
    {0},
};

/* GLib calls back with no context of ours. */
static tl_alarm_rule rule;
static GPtrArray *settings;

/* The rule is made here only to be checked. The daemon makes its own from the settings. */
static gboolean on_setting(const char *option, const char *value, void *unused, GError **error)
{
    Ctl__Setting setting = {PROTOBUF_C_MESSAGE_INIT(&ctl__setting__descriptor),
                            (char *)option + strlen("--"), (char *)(value ? value : "yes")};
    (void)unused;
    g_ptr_array_add(settings, tl_message_copy(&setting));
    return tl_alarm_rule_set(&rule, setting.key, setting.value, error);
}

static options *parse(int argc, char **argv)
{
    g_autoptr(GArray) entries = g_array_new(true, true, sizeof(GOptionEntry));
    for (const tl_alarm_rule_key *each = tl_alarm_rule_keys; each->key; each++) {
        GOptionEntry entry = {each->key,
                              0,
                              each->value_name ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG,
                              G_OPTION_ARG_CALLBACK,
                              on_setting,
                              each->help,
                              each->value_name};
        g_array_append_val(entries, entry);
    }
    rule = tl_alarm_rule_new();
    settings = g_ptr_array_new();

    option_sets sets = WITH_TARGET | OPTIONAL_TARGET | WITH_SAMPLING | WITH_ARMNN;
    return parse_options(&trigger_command, argc, argv, sets, (GOptionEntry *)entries->data);
}

static json_t *trigger_row(const Ctl__Trigger *each)
{
    return json_pack("{si ss ss si sI sI sI sI sI si sb}", "id", each->id, "target", each->target,
                     "condition", each->condition, "processes", each->processes, "before_ns",
                     (json_int_t)each->before_ns, "after_ns", (json_int_t)each->after_ns,
                     "cooldown_ns", (json_int_t)each->cooldown_ns, "max", (json_int_t)each->max,
                     "fired", (json_int_t)each->fired, "uid", each->uid, "from_config",
                     each->is_from_config);
}

static int add(options *given)
{
    g_autoptr(GError) error = NULL;
    expect_arguments(&trigger_command, given, 1, 1);
    if (!given->has_target)
        exit_with_usage(&trigger_command,
                        "add needs a target: --pid N, --name GLOB, --job ID or --all");
    if (!tl_alarm_rule_check(&rule, &error))
        exit_with_usage(&trigger_command, "%s", error->message);

    given->start.in_store = true;
    given->start.trigger = (Ctl__Setting **)settings->pdata;
    given->start.n_trigger = settings->len;
    g_autoptr(Ctl__Reply) reply = ask_daemon(given, REQUEST(START, start, &given->start), NULL);
    if (!reply)
        return EXIT_FAILURE;
    if (reply->n_triggers != 1)
        return fail("cannot add the trigger", "its target has ended", NULL);

    const Ctl__Trigger *added = reply->triggers[0];
    g_autoptr(json_t) row = trigger_row(added);
    if (given->json) {
        print_json(row);
    } else {
        say("watching %u %s, and any that match later, for %s; tapline ls will show the snapshots",
            added->processes, plural(added->processes, "process", "processes"), added->condition);
        printf("%u\n", added->id);
    }
    return EXIT_SUCCESS;
}

static int list(const options *given)
{
    expect_arguments(&trigger_command, given, 1, 1);
    g_autoptr(Ctl__Reply) reply =
        ask_daemon(given, REQUEST(LIST_TRIGGERS, list_triggers, true), NULL);
    if (!reply)
        return EXIT_FAILURE;

    g_autoptr(json_t) rows = json_array();
    for (size_t i = 0; i < reply->n_triggers; i++)
        json_array_append_new(rows, trigger_row(reply->triggers[i]));
    print_rows(columns, rows, given->json, "there is no trigger");
    return EXIT_SUCCESS;
}

static uint32_t id_from(const char *text)
{
    guint64 id;
    if (!g_ascii_string_to_unsigned(text, 10, 1, UINT32_MAX, &id, NULL))
        exit_with_usage(&trigger_command, "'%s' is not a trigger's number", text);
    return (uint32_t)id;
}

static int remove_each(const options *given)
{
    expect_arguments(&trigger_command, given, 2, INT_MAX);
    for (char **text = given->arguments + 1; *text; text++)
        id_from(*text);

    g_autoptr(json_t) removed = json_array();
    for (char **text = given->arguments + 1; *text; text++) {
        g_autoptr(Ctl__Reply) reply =
            ask_daemon(given, REQUEST(REMOVE_TRIGGER, remove_trigger, id_from(*text)), NULL);
        if (reply && reply->n_triggers == 1)
            json_array_append_new(removed, trigger_row(reply->triggers[0]));
    }
    if (given->json)
        print_json(removed);
    return json_array_size(removed) + 1 == (size_t)given->n_arguments ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int trigger(int argc, char **argv)
{
    options *given = parse(argc, argv);
    expect_arguments(&trigger_command, given, 1, INT_MAX);
    const char *verb = given->arguments[0];

    if (g_str_equal(verb, "add"))
        return add(given);
    if (!g_str_equal(verb, "ls") && !g_str_equal(verb, "rm"))
        exit_with_usage(&trigger_command, "expected 'add', 'ls' or 'rm', not '%s'", verb);
    if (given->has_target || settings->len > 0)
        exit_with_usage(&trigger_command, "a target and a condition go with 'add', not '%s'", verb);
    return g_str_equal(verb, "ls") ? list(given) : remove_each(given);
}

const command trigger_command = {
    "trigger",
    "add TARGET CONDITION | ls | rm ID...",
    "Have the daemon save a snapshot whenever something happens",
    "A trigger keeps the recent past of its target, and saves every local process of the job.",
    "  tapline trigger add --name server --span request --over 100ms\n"
    "  tapline trigger add --job 771 --step --over-median 3 --before 1m\n"
    "  tapline trigger add --name 'python*' --no-step-for 5m\n"
    "  tapline trigger add --all --counter queue_depth --above 100 --max 3\n"
    "  tapline trigger ls\n",
    trigger,
};
