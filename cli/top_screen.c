#include "cli/top_screen.h"

#include "cli/message.h"
#include "cli/top_layout.h"

#include <curses.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum {
    WARNING_COLOURS = 1,
    ESCAPE_DELAY_MS = 25
};

static struct {
    SCREEN *terminal;
    json_t *frames[TOP_PERIOD_COUNT];
    top_period period;
    char sort_key;
    bool is_paused;
} screen;

/* Curses would go on in the next line with what does not fit. */
static void put_text(int row, const char *text, attr_t style)
{
    attr_set(style, (short)PAIR_NUMBER((int)style), NULL);
    move(row, 0);
    for (const char *at = text; *at && getcury(stdscr) == row; at = g_utf8_next_char(at)) {
        if (getcurx(stdscr) + 1 + g_unichar_iswide(g_utf8_get_char(at)) > COLS)
            break;
        wchar_t character = (wchar_t)g_utf8_get_char(at);
        if (addnwstr(wcwidth(character) < 0 ? L"?" : &character, 1) == ERR)
            break;
    }
    if (style & A_REVERSE)
        mvchgat(row, 0, -1, style, 0, NULL);
}

static void put_frame(const json_t *frame)
{
    const attr_t styles[] = {[LINE_PLAIN] = A_NORMAL,
                             [LINE_SUMMARY] = A_BOLD,
                             [LINE_WARNING] = COLOR_PAIR(WARNING_COLOURS),
                             [LINE_TITLES] = A_REVERSE};
    top_layout layout = {(size_t)COLS, (size_t)MAX(LINES - 1, 1), .sort_key = screen.sort_key};
    g_autoptr(GArray) lines = top_lay_out(frame, &layout);

    for (int row = 0; row < (int)MIN(lines->len, layout.height); row++) {
        const top_line *line = &g_array_index(lines, top_line, row);
        put_text(row, line->text, styles[line->style]);
        if (line->sorted_width > 0)
            mvchgat(row, line->sorted_at, line->sorted_width, A_BOLD | A_UNDERLINE, 0, NULL);
    }
}

static void draw(void)
{
    g_autofree char *keys =
        g_strdup_printf("%s  q:quit  a:%s  sort s:self t:total c:count m:mean 9:p99 x:max n:name",
                        screen.is_paused ? "PAUSED p:resume" : "p:pause",
                        screen.period == TOP_TOTAL ? "interval" : "all");

    erase();
    if (screen.frames[screen.period])
        put_frame(screen.frames[screen.period]);
    else
        put_text(0, "Waiting for the first interval", A_BOLD);
    if (LINES > 1)
        put_text(LINES - 1, keys, A_REVERSE);
    refresh();
}

static void on_crash(int number)
{
    if (screen.terminal)
        endwin();
    raise(number);
}

static void restore_on_crash(void)
{
    static const int crashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        sigaction(crashes[i], &action, NULL);
}

bool top_screen_open(top_period period, char sort_key)
{
    screen.terminal = isatty(STDOUT_FILENO) ? newterm(NULL, stdout, stdin) : NULL;
    if (!screen.terminal || !tigetstr("cup")) {
        top_screen_close();
        return false;
    }

    restore_on_crash();
    before_messages(top_screen_close); /* or they would vanish with the screen */
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true); /* so that the letters in a key's sequence are not taken for keys */
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    if (start_color() == OK && use_default_colors() == OK)
        init_pair(WARNING_COLOURS, COLOR_YELLOW, -1);

    screen.period = period;
    screen.sort_key = sort_key;
    draw();
    return true;
}

void top_screen_close(void)
{
    if (!screen.terminal)
        return;
    endwin();
    delscreen(g_steal_pointer(&screen.terminal));
    for (top_period each = 0; each < TOP_PERIOD_COUNT; each++)
        json_decref(g_steal_pointer(&screen.frames[each]));
}

void top_screen_show(json_t *const frames[TOP_PERIOD_COUNT])
{
    if (screen.is_paused)
        return;
    for (top_period each = 0; each < TOP_PERIOD_COUNT; each++) {
        json_decref(screen.frames[each]);
        screen.frames[each] = json_incref(frames[each]);
    }
    draw();
}

void top_screen_resize(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        resizeterm(size.ws_row, size.ws_col);
    clearok(curscr, true);
    draw();
}

bool top_screen_take_keys(void)
{
    for (int key; (key = getch()) != ERR;) {
        if (key == 'q')
            return false;
        if (key == 'p' || key == ' ')
            screen.is_paused = !screen.is_paused;
        else if (key == 'a')
            screen.period = screen.period == TOP_TOTAL ? TOP_INTERVAL : TOP_TOTAL;
        else if (top_is_sort_key(key))
            screen.sort_key = (char)key;
    }
    draw();
    return true;
}
