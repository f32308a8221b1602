#include "views/widgets/line.h"

#include <string.h>
#include <sys/param.h>

#include "views/widgets/glyph.h"
#include "views/widgets/text.h"

static const struct {
    Style text, badge;
} TONES[] = {
    [TONE_PLAIN] = {STYLE_TEXT, STYLE_TAB},
    [TONE_GOOD] = {STYLE_GOOD, STYLE_BADGE_GOOD},
    [TONE_WARNING] = {STYLE_WARNING, STYLE_BADGE_WARNING},
    [TONE_CRITICAL] = {STYLE_CRITICAL, STYLE_BADGE_CRITICAL},
    [TONE_UNKNOWN] = {STYLE_UNKNOWN, STYLE_BADGE_UNKNOWN},
};

Style style_of_tone(Tone tone)
{
    return TONES[tone].text;
}

Style style_of_badge(Tone tone)
{
    return TONES[tone].badge;
}

static void add_span(Arena *arena, Line *line, TextSpan model, const char *clean)
{
    model.text = clean;
    model.width = text_width(clean);
    if (*clean)
        *ARRAY_PUSH(arena, *line) = model;
}

void line_add(Arena *arena, Line *line, Style style, const char *text)
{
    add_span(arena, line, (TextSpan){.style = style}, text_clean(arena, text));
}

Line line_of(Arena *arena, Style style, const char *text)
{
    Line line = {0};
    line_add(arena, &line, style, text);
    return line;
}

Line line_format(Arena *arena, Style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    Line line = line_of(arena, style, arena_vprintf(arena, format, args));
    va_end(args);
    return line;
}

int line_width(Line line)
{
    int width = 0;
    FOR_EACH (const TextSpan, span, line)
        width += span->width;
    return width;
}

void line_printf(Arena *arena, Line *line, Style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    line_add(arena, line, style, arena_vprintf(arena, format, args));
    va_end(args);
}

void line_repeat(Arena *arena, Line *line, Style style, const char *text, int times)
{
    const char *clean = text_clean(arena, text);
    if (times <= 0 || !*clean)
        return;
    char *repeated = arena_alloc(arena, (size_t)times + 1, strlen(clean)), *end = repeated;
    for (int i = 0; i < times; i++)
        end = stpcpy(end, clean);
    *ARRAY_PUSH(arena, *line) =
        (TextSpan){.text = repeated, .width = times * text_width(clean), .style = style};
}

void line_append(Arena *arena, Line *line, Line more)
{
    FOR_EACH (const TextSpan, span, more)
        *ARRAY_PUSH(arena, *line) = *span;
}

void line_pad(Arena *arena, Line *line, int width)
{
    line_repeat(arena, line, STYLE_TEXT, " ", width - line_width(*line));
}

void line_set_target(Line line, ClickTarget target)
{
    FOR_EACH (TextSpan, span, line)
        span->target = target;
}

/* A position in a line. It is either before a byte of a span, or at the end of the line. */
typedef struct {
    Line line;
    size_t span, byte;
} Position;

static bool at_end(const Position *position)
{
    return position->span == position->line.count;
}

static const char *rest_of_span(const Position *position)
{
    return position->line.items[position->span].text + position->byte;
}

static void advance(Position *position, size_t bytes)
{
    position->byte += bytes;
    if (!*rest_of_span(position))
        *position = (Position){position->line, position->span + 1, 0};
}

/* Moves `width` cells further on, or one cell less if a wide character straddles that place. */
static Position skip_cells(Position position, int width)
{
    for (; !at_end(&position); position.span++, position.byte = 0) {
        const char *rest = rest_of_span(&position);
        size_t bytes = text_fit(rest, width);
        if (rest[bytes])
            return (Position){position.line, position.span, position.byte + bytes};
        width -= text_width(rest);
    }
    return position;
}

static Line slice(Arena *arena, Position from, Position to)
{
    Line part = {0};
    for (; from.span <= to.span && !at_end(&from); from.span++, from.byte = 0) {
        const char *rest = rest_of_span(&from);
        if (from.span == to.span)
            rest = arena_strndup(arena, rest, to.byte - from.byte);
        add_span(arena, &part, from.line.items[from.span], rest);
    }
    return part;
}

/* Clips the line to `width`, and keeps up to `tail_width` cells of its end after the ellipsis. */
static Line clip(Arena *arena, Line line, int width, int tail_width)
{
    Position start = {.line = line}, end = {line, line.count, 0};
    int excess = line_width(line) - width;
    if (excess <= 0 || width <= 0) {
        Line copy = {0};
        line_append(arena, &copy, excess <= 0 ? line : copy);
        return copy;
    }
    Position cut = skip_cells(start, width - 1 - tail_width);
    Line clipped = slice(arena, start, cut);
    add_span(arena, &clipped, line.items[cut.span], glyph(GLYPH_ELLIPSIS));
    if (tail_width > 0) /* skip one more cell, in case a wide character straddles the cut */
        line_append(arena, &clipped,
                    slice(arena, skip_cells(start, width + excess - tail_width + 1), end));
    return clipped;
}

Line line_clip(Arena *arena, Line line, int width)
{
    return clip(arena, line, width, 0);
}

Line line_clip_middle(Arena *arena, Line line, int width)
{
    return clip(arena, line, width, width * 2 / 5);
}

Line line_fit(Arena *arena, Line line, int width)
{
    Line fitted = line_clip(arena, line, width);
    line_pad(arena, &fitted, width);
    return fitted;
}

Line line_spread(Arena *arena, Line left, Line right, int width)
{
    right = line_clip(arena, right, width);
    Line spread = line_fit(arena, left, width - line_width(right));
    line_append(arena, &spread, right);
    return spread;
}

/* Returns the last space after `from` and up to `limit`, or `limit` if there is none. */
static Position last_space(Position from, Position limit)
{
    Position found = limit;
    while (from.span != limit.span || from.byte != limit.byte) {
        advance(&from, 1);
        if (*rest_of_span(&from) == ' ')
            found = from;
    }
    return found;
}

static bool is_before(Position a, Position b)
{
    return a.span < b.span || (a.span == b.span && a.byte < b.byte);
}

/* A command in backquotes, from its opening backquote to just past its end. */
typedef struct {
    Position start, end;
} Quote;

typedef ARRAY(Quote) Quotes;

static Position next_backquote(Position position)
{
    while (!at_end(&position) && *rest_of_span(&position) != '`')
        advance(&position, strcspn(rest_of_span(&position), "`"));
    return position;
}

/* Finds the commands that are at most `max_width` wide. Each takes along the punctuation that
 * follows it, if that fits too, so that no line starts with a comma. */
static Quotes find_quotes(Arena *arena, Line line, int max_width)
{
    Quotes quotes = {0};
    for (Position end = {.line = line};;) {
        Position start = end = next_backquote(end);
        if (!at_end(&end))
            advance(&end, 1);
        end = next_backquote(end);
        if (at_end(&end))
            return quotes;
        advance(&end, 1);
        int spare = max_width - line_width(slice(arena, start, end));
        for (; spare > 0 && !at_end(&end) && strchr(".,;:)", *rest_of_span(&end)); spare--)
            advance(&end, 1);
        if (spare >= 0)
            *ARRAY_PUSH(arena, quotes) = (Quote){start, end};
    }
}

/* Moves a line break out of any command: to before the command, or to its end if the line starts
 * with it. The loop runs backwards, since the space before one command may be inside another. */
static Position avoid_quotes(Quotes quotes, Position line_start, Position line_end)
{
    for (size_t i = quotes.count; i--;) {
        Quote quote = quotes.items[i];
        if (is_before(quote.start, line_end) && is_before(line_end, quote.end))
            line_end = is_before(line_start, quote.start) ? last_space(line_start, quote.start)
                                                          : quote.end;
    }
    return line_end;
}

Lines line_wrap_indented(Arena *arena, Line line, int width, int indent)
{
    enum { WIDEST_CHARACTER = 2 };
    Quotes quotes = find_quotes(arena, line, width);
    Lines lines = {0};
    Position position = {.line = line};
    do {
        Position end = skip_cells(position, MAX(width - indent, WIDEST_CHARACTER));
        if (!at_end(&end))
            end = avoid_quotes(quotes, position, last_space(position, end));
        lines_add(arena, &lines, slice(arena, position, end));
        position = end;
        if (!at_end(&position) && *rest_of_span(&position) == ' ')
            advance(&position, 1);
    } while (!at_end(&position));
    return lines;
}

Lines line_wrap(Arena *arena, Line line, int width)
{
    return line_wrap_indented(arena, line, width, 0);
}

void lines_add(Arena *arena, Lines *lines, Line line)
{
    *ARRAY_PUSH(arena, *lines) = line;
}

void lines_append(Arena *arena, Lines *lines, Lines more)
{
    FOR_EACH (const Line, line, more)
        lines_add(arena, lines, *line);
}

Lines lines_beside(Arena *arena, Lines left, Lines right)
{
    Lines joined = {0};
    for (size_t i = 0; i < MAX(left.count, right.count); i++) {
        Line line = {0};
        line_append(arena, &line, i < left.count ? left.items[i] : (Line){0});
        line_append(arena, &line, i < right.count ? right.items[i] : (Line){0});
        lines_add(arena, &joined, line);
    }
    return joined;
}
