/* libtapline as a build system meets it. */
#include "tests/support/sandbox.h"

#define HERE BUILD_DIR "/tests/agent/"
#define LIBRARY BUILD_DIR "/client/libtapline.so"

SANDBOXED_SUITE(library);

static char *output_of(const char *const *argv)
{
    g_autoptr(outcome) ran = run_to_end(argv);
    cr_assert(ran->status == 0, "%s ended with %d:\n%s", argv[0], ran->status, ran->err);
    return g_steal_pointer(&ran->out);
}

#define RECORD(...)                                                                                \
    g_free(output_of(ARGV(TAPLINE, "run", "--strict", "-fo", "out.tap", "--", __VA_ARGS__)))

static void assert_names_rightly(const char *program)
{
    static const char *const once[] = {"parameter0", "parameter1", "from_function", "buffer0",
                                       "buffer1",    "choice0",    "choice1",       "async"};
    RECORD(program);
    g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");

    for (size_t i = 0; i < G_N_ELEMENTS(once); i++)
        cr_assert_eq(count_of(report, once[i]), 1, "%s", once[i]);
    assert_equal(count_of(report, "literal"), 2);
    assert_equal(int_at(row_named(report, "ops", "async"), "bytes"), 3);
    assert_equal(int_at(row_named(report, "counters", "n"), "total"), 4);
}

/* A library built with sanitizers needs their runtimes, which these tests' programs lack. */
#if !IS_SANITIZED

static void assert_builds_with(const char *compiler, const char *language, const char *standard)
{
    g_autofree char *path = g_find_program_in_path(compiler);
    if (!path)
        cr_skip_test("it needs %s", compiler);

    g_free(output_of(ARGV(
        compiler, "-x", language, standard, "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow",
        "-Wconversion", "-Werror", "-I" SOURCE_DIR "/client", SOURCE_DIR "/tests/agent/naming.c",
        "-L" BUILD_DIR "/client", "-Wl,-rpath," BUILD_DIR "/client", "-ltapline")));
    assert_names_rightly("./a.out");
}

static void assert_builds_with_both(const char *c_compiler, const char *cpp_compiler)
{
    sandbox_start_daemon();
    assert_builds_with(c_compiler, "c", "-std=c99");
    assert_builds_with(c_compiler, "c", "-std=c17");
    assert_builds_with(cpp_compiler, "c++", "-std=c++11");
    assert_builds_with(cpp_compiler, "c++", "-std=c++17");
}

Test(library, gcc_takes_the_header_as_c_and_cpp_and_names_each_span_rightly)
{
    assert_builds_with_both("gcc", "g++");
}

Test(library, clang_takes_the_header_as_c_and_cpp_and_names_each_span_rightly)
{
    assert_builds_with_both("clang", "clang++");
}

Test(library, needs_libc_alone)
{
    g_autofree char *entries = output_of(ARGV("readelf", "--dynamic", LIBRARY));
    assert_contains(entries, "[libc.so.6]");
    cr_assert_not(g_regex_match_simple("NEEDED.*\\[(?!libc\\.so|ld-linux)", entries, 0, 0), "%s",
                  entries);
}

Test(library, serves_a_host_whose_allocator_makes_spans)
{
    sandbox_start_daemon();
    RECORD(HERE "traced_malloc");
    g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");
    assert_equal(count_of(report, "work"), 2000);
}

#endif

Test(library, works_when_linked_statically)
{
    sandbox_start_daemon();
    assert_names_rightly(HERE "naming_static");
}

Test(library, keeps_the_names_of_plugins_that_were_unloaded)
{
    sandbox_start_daemon();
    RECORD(HERE "plugin_host", HERE "libfirst.so", HERE "libsecond.so");

    g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");
    assert_equal(count_of(report, "first"), 1);
    assert_equal(count_of(report, "second"), 1);
}

Test(library, exports_only_its_own_versioned_symbols)
{
    g_autofree char *symbols = output_of(ARGV("nm", "--dynamic", "--defined-only", LIBRARY));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(symbols), "\n", -1);

    assert_contains(symbols, " tapline_init@@TAPLINE_0.1");
    for (char **line = lines; *line; line++)
        cr_assert(g_regex_match_simple(" (tapline_\\w+@@)?TAPLINE_[0-9.]+$", *line, 0, 0), "%s",
                  *line);
}
