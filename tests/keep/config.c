/* The daemon's config file. */
#include "tests/keep/kept.h"

SANDBOXED_SUITE(config);

static char *triggers_from(const char *text)
{
    write_config(text);
    sandbox_start_daemon();
    g_autoptr(outcome) listed = run_to_end(ARGV(TAPLINE, "trigger", "ls", "--json"));
    return g_strdup(listed->out);
}

Test(config, as_people_type_and_save_it_gives_what_a_clean_one_does)
{
    static const char *const untidy[] = {
        "\xEF\xBB\xBF[trigger slow]\r\nname=server\r\nspan=a#b\r\nover=100ms\r\nmax=3",
        "# why\n\n  [trigger slow]  \n\tname = \"server\"  # not \"client\"\n  span = 'a#b'\nover "
        "= 100 ms ; "
        "long\nmax = 3 \n\n",
    };
    g_autofree char *clean =
        triggers_from("[trigger slow]\nname = server\nspan = a#b\nover = 100ms\nmax = 3\n");
    assert_contains(clean, "span 'a#b' over 100 ms");
    assert_contains(clean, "--name 'server'");

    for (size_t i = 0; i < G_N_ELEMENTS(untidy); i++) {
        g_autofree char *other = triggers_from(untidy[i]);
        assert_text(other, clean);
    }
}

Test(config, a_bad_one_keeps_the_daemon_from_starting_and_the_message_names_the_cause)
{
    static const char *const cases[][2] = {
        {"[trigger a]\nspan = x\nover = 100\n", "[trigger a]: over: '100' is not a duration"},
        {"[trigger a]\nspam = x\n", "spam: a trigger has no such setting"},
        {"[trigger a]\nname = x\n", "it has no condition"},
        {"[trigger a]\nname = x\njob = y\non-call = yes\n", "only one of name and job"},
        {"[trigger a]\nname =\non-call = yes\n", "name has no value"},
        {"[trigger a]\nname = # later\non-call = yes\n", "name has no value"},
        {"[trigger a]\nspan = x\nspan = y\nover = 1s\n", "[trigger a]: span is given twice"},
        {"[trigger a]\nname[0] = x\non-call = yes\n", "name[0]: a trigger has no such setting"},
        {"[trigger a]\non-call = yes\n[trigger a]\nmax = 2\n", "two sections have the same name"},
        {"[quota]\ncaptures = 5\n", "[quota]: '5' is not a size"},
        {"[quota]\ncaptures = 1,5GB\n", "is not a size"},
        {"[quota]\ncapture = 5GB\n", "there is no quota 'capture'"},
        {"[store]\n", "the sections are"},
        {"captures = 5GB\n", "does not start with a group"},
        {"\xFF\xFE[", "not UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_config(cases[i][0]);
        assert_runs(ARGV(TAPLINED, "--no-armnn"), 1, cases[i][1]);
    }
    assert_tapline(1, "taplined.conf: it is not UTF-8", "ps");
    assert_runs(ARGV(TAPLINED, "--no-armnn", "--config", "none.conf"), 1, "No such file");
}

Test(config, sizes_take_either_kind_of_unit)
{
    write_config("[quota]\ncaptures = 1.5 GiB\nsnapshots = 300M\n");
    sandbox_start_daemon();
    g_autoptr(outcome) told = run_to_end(ARGV(TAPLINE, "doctor"));
    assert_contains(told->out, "captures: 0 B of 1.61 GB");
    assert_contains(told->out, "snapshots: 0 B of 300 MB");
}
