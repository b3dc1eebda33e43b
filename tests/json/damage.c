#include "tests/json/imported.h"

SANDBOXED_SUITE(json_damage);

static int64_t count_events(const tl_source *source)
{
    g_autoptr(json_t) origin = json_loads(source->header->origin, 0, NULL);
    return int_at(origin, "events");
}

Test(json_damage, every_cut_gives_the_events_before_it_and_its_position)
{
    g_autofree char *text = with_quotes(kineto_sample);
    const char *events = strstr(text, "traceEvents");
    int64_t n_whole = 0, line = 1, depth = 0;

    for (size_t size = 1; size < strlen(text); size++) {
        const char *last = &text[size - 1];
        line += *last == '\n';
        if (last > events) {
            depth += (*last == '{') - (*last == '}');
            n_whole += *last == '}' && depth == 0;
        }

        g_autoptr(GError) error = NULL;
        g_autoptr(tl_source) source = try_bytes(text, size, &error);
        g_autofree char *where =
            g_strdup_printf("cut off at byte %zu (line %" PRId64 ")", size, line);
        assert_contains(source ? source->damage : error->message, where);
        assert_equal(source ? count_events(source) : 0, n_whole);
    }
    assert_equal(n_whole, 8);
}

Test(json_damage, no_cut_of_a_gzip_file_passes_for_whole_even_if_its_list_needs_no_bracket)
{
    g_autofree char *text = with_quotes("[{'ph':'i','ts':1},{'ph':'i','ts':2},{'ph':'i','ts':3}");
    append_gzip_member("whole.gz", text, strlen(text));
    g_autoptr(GMappedFile) packed = g_mapped_file_new("whole.gz", false, NULL);

    int64_t n_events = 0;
    for (size_t size = 2; size < g_mapped_file_get_length(packed); size++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(tl_source) source = try_bytes(g_mapped_file_get_contents(packed), size, &error);
        assert_contains(source ? source->damage : error->message, "the gzip data is cut off");
        cr_assert_geq(source ? count_events(source) : 0, n_events);
        n_events = source ? count_events(source) : 0;
    }
    assert_equal(n_events, 3);
}

Test(json_damage, a_wrong_gzip_checksum_is_damage_and_loses_nothing)
{
    g_autofree char *text = with_quotes(kineto_sample);
    append_gzip_member("whole.gz", text, strlen(text));
    g_autofree char *packed = NULL;
    size_t size = 0;
    cr_assert(g_file_get_contents("whole.gz", &packed, &size, NULL));
    packed[size - 8] ^= 1;

    g_autoptr(tl_source) source = try_bytes(packed, size, NULL);
    cr_assert(source);
    assert_contains(source->damage, "the gzip data is damaged");
    assert_equal(count_events(source), 8);
}

Test(json_damage, malformed_text_ends_the_reading_where_it_is)
{
    const char *cases[][2] = {
        {"[{'ph':'i','ts':1},\n{'ts':1 2},{'ph':'i','ts':2}]", "malformed at byte 28 (line 2)"},
        {"[{'ph':'i','ts':1},{'ts':01}]", "malformed at byte 25 (line 1)"},
        {"[{'ph':'i','ts':1}{'ph':'i','ts':2}]", "malformed at byte 18 (line 1)"},
        {"[{'ph':'i','ts':1},{'name':'a'{ }]", "malformed at byte 30 (line 1)"},
        {"[{'ph':'i','ts':1}]\n[]", "other text follows the JSON at byte 20 (line 2)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(tl_source) source = open_text(cases[i][0]);
        assert_contains(source->damage, cases[i][1]);
        assert_equal(count_events(source), 1);
    }
}

Test(json_damage, a_command_marks_a_damaged_trace_as_incomplete)
{
    g_autofree char *text = with_quotes(kineto_sample);
    write_bytes("cut.json", text, (size_t)(strstr(text, "cudaLaunch") - text));

    g_autoptr(outcome) report = run_to_end(ARGV(TAPLINE, "report", "cut.json"));
    assert_equal(report->status, 0);
    assert_contains(report->out, "Incomplete: the JSON is cut off at byte");
    assert_contains(report->out, "aten::mm");
}

static void mutate(GString *text, GRand *random)
{
    static const char *const pieces[] = {
        "\"",
        "\\",
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        "-",
        "e99",
        "\\u",
        "\xFF",
        "999999999999999",
        "\"ph\":\"B\",",
        "\"ph\":\"E\",",
        "\"ph\":\"C\",",
        "\"ph\":\"b\",",
        "\"ph\":\"i\",",
    };
    int at = g_rand_int_range(random, 0, (int)text->len - 8);
    switch (g_rand_int_range(random, 0, 4)) {
    case 0:
        text->str[at] = (char)g_rand_int(random);
        break;
    case 1:
        g_string_erase(text, at, g_rand_int_range(random, 1, 8));
        break;
    default:
        g_string_insert(text, at, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    }
}

Test(json_damage, a_mutated_trace_gives_events_or_an_error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autofree char *sound = with_quotes(kineto_sample);

    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) text = g_string_new(sound);
        for (int i = 0; i <= round % 4; i++)
            mutate(text, random);

        g_autoptr(GError) error = NULL;
        g_autoptr(tl_source) source = try_bytes(text->str, text->len, &error);
        g_autofree char *result = source ? describe(source) : g_strdup(error->message);
        cr_assert(g_utf8_validate(result, -1, NULL), "round %d", round);
        cr_assert(!source || !source->damage != !source->ending, "round %d", round);
    }
}
