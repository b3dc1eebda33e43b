#include "cli/command.h"
#include "cli/message.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const command *const commands[] = {
    &run_command,      &ps_command,      &record_command,   &top_command,  &timeline_command,
    &snapshot_command, &trigger_command, &counters_command, &ls_command,   &get_command,
    &rm_command,       &info_command,    &report_command,   &diff_command, &query_command,
    &export_command,   &doctor_command,
};

static void print_help(FILE *to)
{
    fputs("Usage: tapline COMMAND [OPTION...]\n\n"
          "Records what a program does, from outside it, and shows where the time went.\n\n"
          "Commands:\n",
          to);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(to, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  tapline run -o app.tap -- ./app\n"
          "  tapline record --name server -d 10s -o server.tap\n"
          "  tapline report server.tap\n\n"
          "tapline COMMAND --help tells more.\n",
          to);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }

    bool is_help = strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
                   strcmp(argv[1], "-h") == 0;
    if (is_help && argc == 2) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("tapline " TL_VERSION);
        return EXIT_SUCCESS;
    }

    const char *name = argv[is_help ? 2 : 1];
    char *help[] = {argv[0], "--help", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return is_help ? commands[i]->run(2, help) : commands[i]->run(argc - 1, argv + 1);

    say("there is no command '%s'; see tapline --help", name);
    return EXIT_USAGE;
}

/* Otherwise a capture could be opened as standard error, and have messages written into it. */
static void hold_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    hold_closed_streams();
    setlocale(LC_CTYPE, ""); /* not the rest: numbers look the same everywhere */
    int status = dispatch(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write to standard output: %s", g_strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
