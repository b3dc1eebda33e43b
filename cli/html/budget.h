/* JSON for the page, measured as it is made, so that no capture can make the page large.
 *
 * Every list has its own number of bytes, and takes rows until one does not fit. Names are stored
 * once for the whole page, and paid for by the list that uses them first. */
#pragma once
#include "cli/table.h"

enum {
    LONGEST_TEXT = 2000, /* in bytes; more is cut */
    /* The most that one text or name can cost, since any byte may be escaped as six. */
    DEAREST_TEXT = 6 * LONGEST_TEXT + 1000,
};

typedef struct {
    json_t *rows; /* [short] or [short, full] */
    GHashTable *indices;
} name_table;

name_table name_table_new(void);
void name_table_clear(name_table *names);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(name_table, name_table_clear)

/* It can overrun its room by the one name of the row that it refuses. */
typedef struct {
    name_table *names;
    int64_t room;
    json_t *rows;
} page_list;

page_list page_list_new(name_table *names, int64_t room);

static inline bool page_list_is_full(const page_list *list)
{
    return list->room < 0;
}

/* Its index in the name table. */
int page_list_name(page_list *list, const char *name);

/* Takes `row`, which may be NULL for none. It tames it, and turns its "name" into an index. */
void page_list_add(page_list *list, json_t *row);

/* {rows, total}, where `total` is how many rows there would be with no limit. It ends the list. */
json_t *page_list_finish(page_list *list, uint64_t total);

/* In place: cuts long texts, and makes texts of the ids that a double may not hold. */
void tame_json(json_t *value);

/* With no '<', so that nothing in it can end a script element or open a comment. */
char *json_for_script(const json_t *value);
