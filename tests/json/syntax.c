#include "capture/formats/json_tokens.h"
#include "tests/json/imported.h"

SANDBOXED_SUITE(json_syntax);

static void assert_value(const char *json, const char *expected)
{
    g_autofree char *text = g_strdup_printf("[{'ph':'i','ts':0,'args':{'v':%s}}]", json);
    g_autofree char *line = g_strdup_printf("0/0 instant  0+0 self 0 v=%s\n", expected);
    assert_reads_as(text, line);
}

static int64_t time_of(const char *number)
{
    g_autofree char *text = g_strdup_printf("[{'ph':'i','ts':%s}]", number);
    g_autoptr(tl_source) source = open_text(text);
    assert_equal(source->catalog->notes->len, 0);
    return source->header->start_time;
}

Test(json_syntax, times_keep_digits_that_a_double_would_lose)
{
    assert_equal(time_of("1712867402348628.123"), 1712867402348628123);
    assert_equal(time_of("1.712867402348628123E+15"), 1712867402348628123);
    assert_equal(time_of("4458676522690.655"), 4458676522690655);
    assert_equal(time_of("'12.5'"), 12500);
    assert_equal(time_of("-0.25"), -250);
    assert_equal(time_of("0.30000000000000004"), 300);
    assert_equal(time_of("1.9995"), 2000);
    assert_equal(time_of("5e-4"), 1);
    assert_equal(time_of("5e-5"), 0);
    assert_equal(time_of("0e99999999999999999999"), 0);
}

Test(json_syntax, a_time_is_the_same_wherever_its_point_is)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 300; round++) {
        int64_t ns = (int64_t)g_rand_int_range(random, 1, 1 << 30) << 31 | g_rand_int(random);
        g_autofree char *digits = g_strdup_printf("%" PRId64, ns);
        int count = (int)strlen(digits), point = g_rand_int_range(random, 1, count);
        g_autofree char *number =
            g_strdup_printf("%.*s.%se%d", point, digits, digits + point, count - point - 3);
        assert_equal(time_of(number), ns);
    }
}

Test(json_syntax, arguments_keep_their_type_and_value)
{
    assert_value("-9223372036854775808", "-9223372036854775808");
    assert_value("18446744073709551615", "18446744073709551615u");
    assert_value("18446744073709551616", "1.8446744073709552e+19d");
    assert_value("0.7e1", "7");
    assert_value("[2.0, 1e2, 0.5]", "[2,100,0.5]");
    assert_value("2.5", "2.5d");
    assert_value("1e999", "<1e999>");
    assert_value("'7'", "<7>");
    assert_value("null", "null");
    assert_value("[ true , {'a\\'' : 'b\\n\\\\', 'c': []} ]",
                 "[true,{\"a\\\"\":\"b\\u000a\\\\\",\"c\":[]}]");
    assert_value("'\\u00e9\\ud83d\\ude00\\/\\t'", "<\u00e9\U0001F600/\t>");
    assert_value("'\\ud83d!\\u0000'", "<\uFFFD!\uFFFD>");
}

Test(json_syntax, an_argument_named_cat_does_not_replace_the_category)
{
    assert_reads_as("[{'ph':'i','ts':0,'cat':'pets','args':{'cat':1}}]",
                    "0/0 instant  0+0 self 0 args.cat=1 cat=<pets>\n");
}

Test(json_syntax, what_old_kineto_printed_is_accepted)
{
    assert_value("'a\tb\nc\1'", "<a\tb\nc\1>");
    assert_value("'caf\xE9'", "<caf\uFFFD>");
    assert_value("'C:\\Users\\new\\train.py'", "<C:\\Users\\new\\train.py>");
    assert_value("N/A", "<N/A>");
    assert_value("inf", "<inf>");
    assert_value("[-nan, Infinity,]", "[\"-nan\",\"Infinity\"]");
    assert_value("1,", "1");
}

Test(json_syntax, an_event_with_an_unescaped_quote_is_skipped_and_counted)
{
    const char *names[] = {"say 'hi'", "d['k']",    "{'a': 1}", "f(', ')",
                           "'",        "C:\\dir\\", "a': 'b",   "x', y"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text =
            g_strdup_printf("{'traceEvents':[{'ph':'i','name':'a','ts':1},\n"
                            "{'ph':'i','name':'%1$s','ts':2,'args':{'l':[{'x':1},{'x':2}]}},"
                            "{'ph':'i','name':'b','ts':3},"
                            "{'ph':'i','ts':4,'args':{'s':'%1$s','n':1}}], 'x':1}",
                            names[i]);
        assert_reads_as(text, "0/0 instant a 1000+0 self 0\n"
                              "0/0 instant b 3000+0 self 0\n"
                              "note: left out 2 events with malformed JSON, such as an unescaped "
                              "quote (first on line 2)\n");
    }
}

Test(json_syntax, a_list_may_lack_its_closing_bracket)
{
    assert_reads_as("[{'ph':'i','ts':1}", "0/0 instant  1000+0 self 0\n");
    assert_reads_as("[{'ph':'i','ts':1},\n", "0/0 instant  1000+0 self 0\n");
    assert_reads_as("[\n", "");
}

Test(json_syntax, every_token_may_straddle_the_end_of_the_buffer)
{
    const char *event = "{'ph':'X','name':'a\\'\\u00e9','ts':12.5,'dur':1,'args':{'b':[true]}}]";
    for (size_t cut = 0; cut <= strlen(event); cut++) {
        g_autofree char *text = g_strdup_printf("[%*s%s", (int)(65535 - cut), "", event);
        assert_reads_as(text, "0/0 host a\"\u00e9 12500+1000 self 1000 b=[true]\n");
    }
}

static void assert_damage_in_value(char filler, size_t count, const char *start, const char *why)
{
    g_autofree char *value = g_strnfill(count, filler);
    g_autofree char *text = g_strconcat("[{\"ph\":\"i\",\"ts\":1},{\"args\":", start, value, NULL);
    g_autoptr(tl_source) source = try_bytes(text, strlen(text), NULL);
    assert_contains(source->damage, why);
}

Test(json_syntax, depth_and_the_size_of_a_token_are_bounded)
{
    assert_damage_in_value('[', 1 << 20, "", "nested too deeply");
    assert_damage_in_value('x', TL_JSON_MAX_TOKEN, "\"", "longer than 64 MiB");
}
