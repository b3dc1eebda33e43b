#include "cli/checkup.h"
#include "cli/message.h"

#include <stdio.h>

static void print_check(const json_t *check)
{
    static const char *const keys[] = {"status", "what", "finding", "cure"};
    char *texts[G_N_ELEMENTS(keys)];
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        texts[i] = cell_text(json_object_get(check, keys[i]), CELL_TEXT, 0);

    printf("%-8s %-10s %s\n", texts[0], texts[1], texts[2]);
    if (texts[3])
        printf("%-19s try: %s\n", "", texts[3]);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        g_free(texts[i]);
}

static int doctor(int argc, char **argv)
{
    const options *given =
        parse_options(&doctor_command, argc, argv, WITH_TARGET | OPTIONAL_TARGET, NULL);
    expect_arguments(&doctor_command, given, 0, 0);

    checkup results = {json_array()};
    check_machine(&results);
    if (check_daemon(&results, given))
        check_processes(&results, given);

    if (given->json)
        print_json(results.rows);
    for (size_t i = 0; !given->json && i < json_array_size(results.rows); i++)
        print_check(json_array_get(results.rows, i));
    json_decref(results.rows);
    return results.has_problem ? EXIT_FAILURE : EXIT_SUCCESS;
}

const command doctor_command = {
    "doctor",
    "[TARGET]",
    "Tell what cannot be recorded here, why, and the cure",
    "It exits with 1 if it finds a problem. A note is something that works, with a drawback.",
    "  tapline doctor\n"
    "  tapline doctor --pid 4182\n",
    doctor,
};
