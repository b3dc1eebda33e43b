/* -o, and text that comes from the user or the program. */
#include "tests/cli/workload.h"

SANDBOXED_SUITE(output);

Test(output, host_job_rank_and_pid_are_expanded_and_stay_in_the_folder)
{
    sandbox_start_daemon();
    setenv("SLURM_JOB_ID", "../7", true);
    setenv("SLURM_PROCID", "3", true);
    g_autoptr(child) app = workload_start();

    g_autoptr(outcome) result = run_to_end(
        ARGV(TAPLINE, "record", "--pid", DECIMAL(app->pid), "-d", "1ms", "-o", "%h %j %r %p %%p"));
    g_autofree char *path = g_strdup_printf("%s _._7 3 %d %%p\n", g_get_host_name(), app->pid);
    assert_text(result->out, path);
    cr_assert(g_file_test(g_strchomp(path), G_FILE_TEST_IS_REGULAR));

    assert_tapline(0, "saved _._7-3.tap", "run", "-o", "%j-%r.tap", WORKLOAD);
}

Test(output, an_existing_file_is_refused_before_anything_starts_unless_forced)
{
    sandbox_start_daemon();
    g_autofree char *old = g_strnfill(100000, 'x'), *kept = NULL;
    cr_assert(g_file_set_contents("out.tap", old, -1, NULL));

    assert_tapline(1, "--force", "run", "-o", "out.tap", "touch", "ran");
    assert_tapline(1, "--force", "record", "--all", "-o", "out.tap");
    assert_tapline(127, "cannot run", "run", "-o", "out.tap", "--force", "./missing");
    cr_assert(!g_file_test("ran", G_FILE_TEST_EXISTS));
    cr_assert(g_file_get_contents("out.tap", &kept, NULL, NULL));
    assert_text(kept, old);

    assert_tapline(0, "saved", "run", "-o", "out.tap", "--force", WORKLOAD, "spans 1 op");
    g_autoptr(json_t) info = TAPLINE_JSON("info", "out.tap");
    cr_assert(json_is_true(json_object_get(info, "complete")));
}

static void assert_records_through(const char *redirections)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    workload_do(app, "loop 1");
    g_autofree char *call = g_strconcat("\"$0\" record --pid $1 --steps 3 ", redirections, NULL);
    assert_runs(ARGV("sh", "-c", call, TAPLINE, DECIMAL(app->pid)), 0, "");
    assert_equal(count_in("out.tap", "op"), 6);
}

Test(output, a_dash_sends_the_capture_down_a_pipe)
{
    assert_records_through("-o - | cat >out.tap");
}

Test(output, messages_stay_out_of_the_capture_when_standard_error_is_closed)
{
    assert_records_through("-o out.tap 2>&-");
}

Test(output, control_characters_in_names_never_reach_the_terminal)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start_named("a\033[2Jb");
    g_autoptr(child) recorder = SPAWN_RECORDER("out.tap", "--pid", DECIMAL(app->pid));
    assert_contains(await_line(recorder->err, "recording"), "a\\x1b[2Jb");
    workload_do(app, "spans 1 c\033[2Jd");

    g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");
    assert_equal(count_of(report, "c\033[2Jd"), 1);
    const char *const *calls[] = {ARGV(TAPLINE, "report", "out.tap"),
                                  ARGV(TAPLINE, "info", "out.tap"), ARGV(TAPLINE, "ps")};
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        g_autoptr(outcome) result = run_to_end(calls[i]);
        assert_contains(result->out, "\\x1b[2J");
        cr_assert_null(strchr(result->out, '\033'));
    }
}

Test(output, arguments_outside_ascii_work_in_the_c_locale)
{
    setenv("LC_ALL", "C", true);
    sandbox_start_daemon();
    G_GNUC_UNUSED g_autoptr(child) app = workload_start_named("café");
    g_autoptr(json_t) result =
        TAPLINE_JSON("record", "--name", "café", "-d", "1ms", "-o", "né.tap", "--counters", "é*");
    assert_text(text_at(result, "path"), "né.tap");

    assert_tapline(0, "saved", "run", "-o", "\xff.tap", WORKLOAD, "spans 2 größe");
    assert_equal(count_in("\xff.tap", "größe"), 2);
    g_autoptr(json_t) odd = TAPLINE_JSON("run", "-o", "\xfe.tap", WORKLOAD);
    assert_text(text_at(odd, "path"), "\uFFFD.tap");
}
