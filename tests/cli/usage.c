#include "tests/support/recorder.h"

SANDBOXED_SUITE(usage);

Test(usage, every_listed_command_has_help_with_examples_and_takes_json)
{
    setenv("LC_ALL", "C", true);
    g_autoptr(outcome) overview = run_to_end(ARGV(TAPLINE, "--help"));
    g_autoptr(GRegex) entry = g_regex_new("^  (\\w+)  +[A-Z]", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int n_commands = 0;

    for (g_regex_match(entry, overview->out, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL), n_commands++) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *example = g_strconcat("Examples:\n  tapline ", name, NULL);
        g_autoptr(outcome) help = run_to_end(ARGV(TAPLINE, name, "--help"));
        g_autoptr(outcome) same = run_to_end(ARGV(TAPLINE, "help", name));

        assert_outcome(help, 0, "");
        assert_contains(help->out, example);
        assert_contains(help->out, "--json");
        assert_contains(help->out, "[OPTION...]");
        assert_text(same->out, help->out);
        assert_tapline(2, "--no-such-option", name, "--no-such-option");
    }
    cr_assert(n_commands >= 11);
}

Test(usage, a_wrong_call_exits_with_2_and_starts_no_daemon)
{
    assert_runs(ARGV(TAPLINE), 2, "Usage:");
    assert_tapline(2, "no command 'frob'", "frob");
    assert_tapline(2, "needs a command", "run");
    assert_tapline(2, "takes no -o", "run", "--idle", "-o", "x.tap", "true");
    assert_tapline(2, "needs a target", "record");
    assert_tapline(2, "only one of", "record", "--all", "--pid", "1");
    assert_tapline(2, "whole number", "record", "--pid", "x");
    assert_tapline(2, "whole number", "record", "--all", "--steps", "0");
    assert_tapline(2, "not a duration", "record", "--all", "-d", "10");
    assert_tapline(2, "not a duration", "record", "--all", "-d", "-1s");
    assert_tapline(2, "1ms or more", "record", "--all", "--period", "5us");
    assert_tapline(2, "standard output", "record", "--all", "-o", "-", "--json");
    assert_tapline(2, "'on' or 'off'", "timeline", "up", "--all");
    assert_tapline(2, "goes with 'on'", "timeline", "off", "--all", "-d", "1s");
    assert_tapline(2, "unexpected argument 'x'", "ls", "x");
    assert_tapline(2, "needs an argument", "rm");
    assert_runs(ARGV(TAPLINED, "extra"), 2, "unexpected argument");
    cr_assert(!g_file_test("run", G_FILE_TEST_EXISTS));
}

Test(usage, a_failure_exits_with_1_and_names_its_cause)
{
    assert_tapline(1, "No such file", "report", "missing.tap");
    assert_tapline(1, "No such file", "record", "--all", "-o", "missing/out.tap");
    assert_runs(ARGV("sh", "-c", "\"$0\" --help >/dev/full", TAPLINE), 1, "No space left");

    g_autofree char *too_long = g_strnfill(120, 'x');
    setenv("TAPLINE_RUNTIME_DIR", too_long, true);
    assert_tapline(1, "107 bytes", "ps");
}

Test(usage, empty_listings_are_empty_arrays)
{
    sandbox_start_daemon();
    g_autoptr(json_t) empty = json_array(), processes = TAPLINE_JSON("ps");
    g_autoptr(json_t) captures = TAPLINE_JSON("ls"), counters = TAPLINE_JSON("counters", "--all");
    cr_assert(json_equal(processes, empty));
    cr_assert(json_equal(captures, empty));
    cr_assert(json_equal(counters, empty));
}
