#include "tui/picker.h"

#include "base/clock.h"
#include "tui/list.h"
#include "tui/prompt.h"
#include "tui/terminal.h"

struct picker {
    struct process_entries all;
    /** Those that match what was typed. */
    VECTOR(const struct process_entry *) shown;
    struct list list;
    struct prompt prompt;
    pid_t selected;
    bool is_done;
};

void process_entries_deinit(struct process_entries *processes)
{
    vector_for_each (process, processes)
        free(process->command);
    vector_deinit(processes);
}

static void narrow(struct picker *picker)
{
    picker->shown.count = picker->list.selected = 0;
    vector_for_each (process, &picker->all) {
        SCOPED(free_guard) char *text = xasprintf("%d %s", process->pid, process->command);
        if (!strcasestr(text, picker->prompt.text))
            continue;
        if (picker->list.is_pinned && process->pid == picker->selected)
            picker->list.selected = picker->shown.count;
        vector_push(&picker->shown, process);
    }
    picker->list.count = picker->shown.count;
}

static void draw(struct picker *picker)
{
    if (!begin_drawing())
        return;
    struct pen pen = pen_at(0, STYLE_PLAIN);
    pen_put(&pen, STYLE_GOOD, " sps-top ");
    pen_put(&pen, STYLE_STRONG, "Choose a process. ");
    pen_put(&pen, STYLE_PLAIN, "Enter watches it; Esc quits.");
    pen = pen_at(1, STYLE_HEADING);
    pen_put(&pen, STYLE_PLAIN, " %8s %7s %9s  Command", "PID", "CPU", "Memory");
    list_place(&picker->list, (struct area){ 2, LINES - 3 });
    list_for_each_shown (row, &picker->list) {
        const struct process_entry *process = picker->shown.items[row];
        pen = list_pen(&picker->list, row);
        pen_put(&pen, STYLE_PLAIN, "%8d %6.1f%% %9s  %s", process->pid, 100 * process->cpu_share,
                format_size(process->resident_bytes).text, process->command);
    }
    if (!picker->shown.count) {
        pen = pen_at(3, STYLE_PLAIN);
        pen_put(&pen, STYLE_PLAIN, "  None of your processes matches.");
    }
    pen = pen_at(LINES - 1, STYLE_PLAIN);
    prompt_draw(&picker->prompt, &pen);
    refresh();
}

static void use_mouse(struct picker *picker)
{
    MEVENT event;
    size_t row;
    if (getmouse(&event) != OK)
        return;
    if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED)) {
        list_move(&picker->list, event.bstate & BUTTON4_PRESSED ? -1 : 1);
    } else if ((event.bstate & BUTTON1_PRESSED) && list_row_at(&picker->list, event.y, &row)) {
        picker->is_done = row == picker->list.selected;
        list_select(&picker->list, row);
    }
}

static void press(struct picker *picker, int key)
{
    struct list *list = &picker->list;
    bool quits = key == KEY_ESCAPE || key == KEY_F(10) || (key == 'q' && !*picker->prompt.text);
    if (quits) {
        picker->shown.count = 0;
        picker->is_done = true;
    } else if (key == '\n') {
        picker->is_done = picker->shown.count > 0;
    } else if (key == KEY_UP || key == KEY_DOWN) {
        list_move(list, key == KEY_UP ? -1 : 1);
    } else if (key == KEY_PPAGE || key == KEY_NPAGE) {
        list_move(list, key == KEY_PPAGE ? -list->area.height : list->area.height);
    } else if (key == KEY_MOUSE) {
        use_mouse(picker);
    } else if ((key != '/' || *picker->prompt.text) && prompt_edit(&picker->prompt, key)) {
        narrow(picker);
    }
    picker->selected = picker->shown.count ? picker->shown.items[list->selected]->pid : 0;
}

pid_t pick_process(process_lister *update)
{
    struct picker picker = { .prompt.question = "Type to search" };
    // The first list can only go by each process's whole life, so the second comes soon.
    uint64_t deadline = 0, interval = 200 * NS_PER_MS;
    while (!picker.is_done && !terminal_end_signal()) {
        if (clock_now() >= deadline) {
            update(&picker.all);
            narrow(&picker);
            deadline = clock_now() + interval;
            interval = NS_PER_SECOND;
        }
        draw(&picker);
        terminal_wait(NULL, 0, deadline);
        for (int key; !picker.is_done && (key = terminal_read_key());)
            press(&picker, key);
    }
    process_entries_deinit(&picker.all);
    vector_deinit(&picker.shown);
    return picker.is_done ? picker.selected : 0;
}
