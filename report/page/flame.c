#include "report/page/flame.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "report/page/assets.h"
#include "report/page/markup.h"
#include "report/page/numbering.h"
#include "report/page/packer.h"

// In pixels. web/picture.js has some of them too.
enum {
    WIDTH = 1200,
    MARGIN = 12,
    GRAPH_WIDTH = WIDTH - 2 * MARGIN,
    BOX_HEIGHT = 18,
    LINE_HEIGHT = 18,
    TEXT_INSET = 4,
    CONTROLS_WIDTH = 260,
};
#define LETTER_WIDTH 6.7
#define NARROWEST_BOX 0.5
#define FEWEST_LETTERS 3

struct placed {
    path_id path;
    uint32_t depth;
    double offset;
};

struct layout {
    /** A box comes before its children. */
    VECTOR_FIELDS(struct placed);
    uint32_t depth;
};

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct flame *flame = context;
    path_id a = ((const struct placed *)left)->path, b = ((const struct placed *)right)->path;
    if (flame->widths[a] != flame->widths[b])
        return COMPARE(flame->widths[b], flame->widths[a]);
    return COMPARE(flame->paths->items[a].name, flame->paths->items[b].name);
}

static void lay_out(const struct flame *flame, struct layout *layout)
{
    double share = flame->least_share > 0 ? flame->least_share : NARROWEST_BOX / GRAPH_WIDTH;
    vector_push(layout, { PATH_ROOT, 0, 0 });
    for (size_t next = 0; next < layout->count; next++) {
        struct placed parent = layout->items[next];
        size_t first = layout->count;
        path_for_each_child (child, flame->paths, parent.path)
            if (flame->widths[child] >= share * flame->widths[PATH_ROOT])
                vector_push(layout, { child, parent.depth + 1, 0 });
        qsort_r(layout->items + first, layout->count - first, sizeof parent, compare_siblings,
                (void *)flame);
        for (size_t i = first; i < layout->count; i++) {
            layout->items[i].offset = parent.offset;
            parent.offset += flame->widths[layout->items[i].path];
        }
        layout->depth = parent.depth;
    }
}

/** Not every program that reads SVG knows hsl(). */
static unsigned rgb_of(struct colour colour)
{
    double lightness = colour.lightness / 100;
    double reach = colour.saturation / 100 * MIN(lightness, 1 - lightness);
    unsigned rgb = 0;
    for (int shift = 12; shift > 0; shift -= 4) {
        double sector = (double)((unsigned)(30 * shift + colour.hue) % 360) / 30;
        double slope = MIN(sector - 3, 9 - sector);
        double level = lightness - reach * MAX(MIN(slope, 1), -1);
        rgb = rgb << 8 | (unsigned)(255 * level + 0.5);
    }
    return rgb;
}

static void write_fill(FILE *out, struct colour colour, bool is_outlined)
{
    fprintf(out, " rx=\"2\" fill=\"#%06x\"%s/>", rgb_of(colour),
            is_outlined ? " stroke=\"#1b1f27\" stroke-width=\".7\" stroke-dasharray=\"3 2\"" : "");
}

static void write_fitted(FILE *out, const char *text, double room)
{
    SCOPED(free_guard) char *fitted = text_fit(text, (size_t)(room / LETTER_WIDTH));
    markup_text(out, fitted);
}

static void write_box(const struct flame *flame, FILE *out, const struct placed *placed, int top)
{
    const char *name =
        placed->path ? name_text(flame->names, flame->paths->items[placed->path].name) : "all";
    struct box box = flame->box_of(placed->path, flame->context);
    double scale = GRAPH_WIDTH / flame->widths[PATH_ROOT];
    double x = MARGIN + placed->offset * scale, width = flame->widths[placed->path] * scale;
    unsigned y = (unsigned)top + placed->depth * BOX_HEIGHT;

    fputs("<g><title>", out);
    markup_text(out, name);
    fputs(" (", out);
    markup_text(out, box.figures);
    fprintf(out, ")</title><rect x=\"%.3f\" y=\"%u\" width=\"%.3f\" height=\"%d\"", x, y, width,
            BOX_HEIGHT - 1);
    write_fill(out, box.colour, box.is_outlined);
    if (width - TEXT_INSET >= FEWEST_LETTERS * LETTER_WIDTH) {
        fprintf(out, "<text x=\"%.1f\" y=\"%u\">", x + TEXT_INSET, y + BOX_HEIGHT - 6);
        write_fitted(out, name, width - TEXT_INSET);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
    free(box.figures);
}

static void write_heading(const struct flame *flame, FILE *out)
{
    int y = MARGIN + 12;
    fprintf(out, "<text x=\"%d\" y=\"%d\" font-size=\"14\" font-weight=\"bold\">", MARGIN, y);
    write_fitted(out, flame->title, (GRAPH_WIDTH - CONTROLS_WIDTH) * 11.0 / 14);
    fputs("</text>\n<g fill=\"#565e6c\">\n", out);
    vector_for_each (caption, &flame->captions) {
        fprintf(out, "<text x=\"%d\" y=\"%d\">", MARGIN, y += LINE_HEIGHT);
        write_fitted(out, *caption, GRAPH_WIDTH);
        fputs("</text>\n", out);
    }
    y += LINE_HEIGHT;
    double x = MARGIN;
    vector_for_each (key, &flame->legend) {
        SCOPED(free_guard) char *caption = text_fit(key->caption, 24);
        fprintf(out, "<rect x=\"%.0f\" y=\"%d\" width=\"10\" height=\"10\"", x, y - 9);
        write_fill(out, key->colour, key->is_outlined);
        fprintf(out, "<text x=\"%.0f\" y=\"%d\">", x + 14, y);
        markup_text(out, caption);
        fputs("</text>\n", out);
        x += 28 + LETTER_WIDTH * (double)text_width(caption);
    }
    fputs("</g>\n", out);
}

/** A search has to count the calls that are too narrow for a box. */
static void write_stacks(const struct flame *flame, FILE *out)
{
    SCOPED(free_guard) bool *used = xcalloc(flame->paths->count, sizeof *used);
    for (path_id path = 0; path < flame->paths->count; path++)
        used[path] = flame->widths[path] > 0;
    SCOPED(numbering_deinit) struct numbering paths = { 0 };
    SCOPED(numbering_deinit) struct numbering names = { 0 };
    struct packer packer;
    packer_init(&packer);
    yajl_gen json = packer.json;
    put_paths(json, flame->paths, used, &paths, &names);
    json_put_each(json, "names", name, &names.ids, json_name(json, name_text(flame->names, *name)));
    json_put_array(json, "totals");
    for (size_t run = 0; run < ARRAY_SIZE(flame->totals) && flame->totals[run]; run++) {
        yajl_gen_array_open(json);
        vector_for_each (path, &paths.ids)
            json_integer(json, (int64_t)whole_width(flame->totals[run][*path]));
        yajl_gen_array_close(json);
    }
    yajl_gen_array_close(json);

    fputs("<metadata id=\"stacks\">", out);
    packer_finish(&packer, out);
    fputs("</metadata>\n", out);
}

void flame_write(const struct flame *flame, FILE *out)
{
    SCOPED(vector_guard) struct layout layout = { 0 };
    lay_out(flame, &layout);
    int top = MARGIN + LINE_HEIGHT * ((int)flame->captions.count + 2) + 6;
    unsigned height = (unsigned)top + (layout.depth + 1) * BOX_HEIGHT + MARGIN;

    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\" font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\" "
            "font-size=\"11\" fill=\"#1b1f27\">\n",
            WIDTH, height, WIDTH, height);
    fputs("<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n<g id=\"heading\"><title>", out);
    write_fitted(out, flame->title, GRAPH_WIDTH);
    fputs("</title>\n", out);
    write_heading(flame, out);
    fputs("</g>\n<g id=\"boxes\" stroke=\"#fff\" stroke-width=\".4\">\n"
          "<style>text { stroke: none }</style>\n",
          out);
    for (size_t i = 0; i < layout.count && !ferror(out); i++)
        write_box(flame, out, &layout.items[i], top);
    fputs("</g>\n", out);
    write_stacks(flame, out);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", picture_script);
}

void flame_deinit(struct flame *flame)
{
    free(flame->title);
    vector_free_all(&flame->captions);
    vector_deinit(&flame->legend);
}
