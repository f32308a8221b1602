#include "probes/history/schema.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/base/template.h"
#include "probes/config/pair.h"
#include "probes/model/trend.h"

unsigned enum_from_name(const EnumNames *names, const char *name)
{
    for (unsigned value = 0; name && value < names->count; value++)
        if (str_equal(names->name(value), name))
            return value;
    return names->if_unknown;
}

/* Encoding */

typedef ARRAY(const char *) ConstRows; /* the addresses of structs of one schema */

enum { PART_BYTES = 32 << 10 };

typedef struct {
    TextWriter *write;
    void *context;
    Buf *out;
    Arena *scratch;
    const TextFilter *filter;
} Encoder;

static void add_text(const Encoder *encoder, const char *text)
{
    if (!text)
        return;
    if (encoder->filter)
        text = encoder->filter->apply(encoder->filter->context, encoder->scratch, text);
    if (!*text)
        buf_add_text(encoder->out, "\\e");
    while (*text) {
        size_t plain = strcspn(text, "\t\n\\");
        buf_add(encoder->out, text, plain);
        text += plain;
        if (*text) {
            buf_add_text(encoder->out, *text == '\t' ? "\\t" : *text == '\n' ? "\\n" : "\\\\");
            text++;
        }
    }
}

/* This avoids printf, which would take most of the time for a large record. */
static void add_number(Buf *out, Number number)
{
    if (!known(number))
        return;
    char digits[24], *first = digits + sizeof digits;
    for (Number rest = imaxabs(number); rest || first == digits + sizeof digits; rest /= 10)
        *--first = (char)('0' + rest % 10);
    if (number < 0)
        *--first = '-';
    buf_add(out, first, (size_t)(digits + sizeof digits - first));
}

static void add_spans(Buf *out, const Trend *trend)
{
    for (size_t i = 0; i < trend->count; i++) {
        float seconds =
            trend->samples ? trend->samples[i].seconds : trend->seconds / (float)trend->count;
        buf_add_text(out, i ? " " : "");
        add_number(out, llroundf(seconds * SECOND));
    }
}

static void add_rates(Buf *out, const Trend *trend)
{
    for (size_t i = 0; trend->samples && i < trend->count; i++) {
        float rate = trend->samples[i].per_second;
        buf_add_text(out, i ? " " : "");
        if (rate == 0)
            buf_add_text(out, "0");
        else
            buf_printf(out, "%.4g", rate);
    }
}

static const char *name_beside(const SchemaField *field, const void *member)
{
    const void *name = (const char *)member - field->offset + field->name_offset;
    return *(const char *const *)name;
}

static void add_template(const Encoder *encoder, const SchemaField *field, const Template *member)
{
    Arena *scratch = arena_new();
    add_text(encoder, template_fill(scratch, *member, name_beside(field, member)));
    arena_free(scratch);
}

static AnyArray children_of(const SchemaField *field, const void *member)
{
    AnyArray children = {0};
    memcpy(&children, member, field->kind == FIELD_ARRAY ? sizeof children : sizeof(char *));
    if (field->kind != FIELD_ARRAY)
        children.count = children.items != NULL;
    return children;
}

static void add_cell(const Encoder *encoder, const SchemaField *field, const void *member)
{
    Buf *out = encoder->out;
    switch (field->kind) {
    case FIELD_NUMBER:
    case FIELD_INSTANT:
        add_number(out, *(const Number *)member);
        break;
    case FIELD_BROKER:
        add_number(out, (Number)(*(const size_t *)member));
        break;
    case FIELD_REAL:
        if (isfinite(*(const double *)member))
            buf_printf(out, "%.17g", *(const double *)member);
        break;
    case FIELD_FLAG:
        buf_add_text(out, *(const bool *)member ? "1" : "0");
        break;
    case FIELD_ENUM:
        add_text(encoder, field->names->name(*(const unsigned *)member));
        break;
    case FIELD_TEXT:
    case FIELD_NAME:
        add_text(encoder, *(const char *const *)member);
        break;
    case FIELD_TEMPLATE:
        add_template(encoder, field, member);
        break;
    case FIELD_SPANS:
        add_spans(out, member);
        break;
    case FIELD_RATES:
        add_rates(out, member);
        break;
    default:
        add_number(out, (Number)children_of(field, member).count);
    }
}

static void add_column(const Encoder *encoder, const char *path, const SchemaField *field,
                       ConstRows rows)
{
    buf_add_text(encoder->out, path);
    FOR_EACH (const char *, row, rows) {
        buf_add(encoder->out, "\t", 1);
        add_cell(encoder, field, *row + field->offset);
        if (encoder->out->length >= PART_BYTES) {
            encoder->write(encoder->context, encoder->out);
            buf_clear(encoder->out);
        }
    }
    buf_add_text(encoder->out, "\n");
}

/* The caller frees the items. */
static ConstRows child_rows(const SchemaField *field, ConstRows rows)
{
    ConstRows rows_of_field = {0};
    FOR_EACH (const char *, row, rows) {
        const char *first = *row + field->offset;
        size_t count = field->count;
        if (field->kind != FIELD_INLINE) {
            AnyArray children = children_of(field, first);
            first = children.items;
            count = children.count;
        }
        for (size_t i = 0; i < count; i++)
            *HEAP_PUSH(rows_of_field) = first + i * field->schema->size;
    }
    return rows_of_field;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the schemas nest */
static void add_columns(const Encoder *encoder, const char *prefix, const Schema *schema,
                        ConstRows rows)
{
    for (const SchemaField *field = schema->fields;
         rows.count && field < schema->fields + schema->count; field++) {
        const char *path =
            arena_printf(encoder->scratch, "%s%s%s", prefix, *prefix ? "." : "", field->name);
        if (field->kind != FIELD_INLINE && field->kind != FIELD_POINTER)
            add_column(encoder, path, field, rows);
        if (field->schema) {
            ConstRows children = child_rows(field, rows);
            add_columns(encoder, path, field->schema, children);
            free(children.items);
        }
    }
}

void schema_encode(TextWriter *write, void *context, const Schema *schema, const void *value,
                   const TextFilter *filter)
{
    Buf out = {0};
    Encoder encoder = {write, context, &out, arena_new(), filter};
    const char *row = value;
    add_columns(&encoder, "", schema, (ConstRows){&row, .count = 1});
    write(context, &out);
    buf_free(&out);
    arena_free(encoder.scratch);
}

/* Decoding */

enum { MAX_COLUMNS = 4096, MAX_DECODED_BYTES = 128 << 20 };
static const Number MAX_NUMBER = (Number)1 << 60; /* so that adding a few cannot overflow */
static const Number MAX_TIME = (Number)1 << 46;   /* in the year 4199 */
static const double MAX_REAL = 1e18;

typedef ARRAY(char *) Rows; /* the addresses of structs of one schema */

typedef struct {
    const char *path;
    char *cells; /* the cells not yet read; NULL after the last */
} Column;

typedef struct {
    ARRAY(Column) columns;
    Arena *arena, *scratch;
    RecordScope scope;
    size_t bytes_left;
    bool too_large;
    /* Equal neighbours share their text, since thousands of findings in a row may have the same
     * cause and advice. */
    const char *last_text;
    Template last_template;
} Decoder;

static char *take_cell(Column *column)
{
    char *cell = strsep(&column->cells, "\t");
    return cell && *cell ? cell : NULL;
}

static Column find_column(const Decoder *decoder, const char *path)
{
    FOR_EACH (const Column, column, decoder->columns)
        if (str_equal(column->path, path))
            return *column;
    return (Column){0};
}

/* Works in place. */
static const char *unescape(char *cell)
{
    char *to = cell;
    for (const char *from = cell; *from; from++) {
        if (*from != '\\' || !from[1])
            *to++ = *from;
        else if (*++from != 'e')
            *to++ = (char)(*from == 't' ? '\t' : *from == 'n' ? '\n' : *from);
    }
    *to = '\0';
    return cell;
}

static const char *keep_text(Decoder *decoder, const char *text)
{
    if (!str_equal(decoder->last_text, text))
        decoder->last_text = arena_strdup(decoder->arena, text);
    return decoder->last_text;
}

static Number number_within(const char *cell, Number min, Number max, Number otherwise)
{
    Number number = number_parse(cell, 10);
    return number >= min && number <= max ? number : otherwise;
}

static double parse_real(const char *cell)
{
    char *end = NULL;
    double real = cell ? strtod(cell, &end) : NAN;
    return end && end != cell && !*end && fabs(real) <= MAX_REAL ? real : NAN;
}

static Trend parse_spans(Arena *arena, char *cell)
{
    TrendSample samples[TREND_SAMPLES] = {0};
    Trend trend = {.samples = cell ? samples : NULL};
    for (const char *word; trend.count < TREND_SAMPLES && (word = strsep(&cell, " "));) {
        samples[trend.count].seconds = (float)number_within(word, 1, MAX_TIME, 1) / SECOND;
        trend.seconds += samples[trend.count++].seconds;
    }
    return trend_copy(arena, trend);
}

static Trend parse_rates(Arena *arena, Trend trend, char *cell)
{
    TrendSample samples[TREND_SAMPLES];
    for (size_t i = 0; cell && i < trend.count; i++) {
        samples[i] = (TrendSample){(float)parse_real(strsep(&cell, " ")), trend.samples[i].seconds};
        if (isnan(samples[i].per_second) || !cell != (i + 1 == trend.count))
            return (Trend){0};
        if (!cell) {
            trend.samples = samples;
            return trend_copy(arena, trend);
        }
    }
    trend.samples = NULL;
    return trend;
}

static void read_cell(Decoder *decoder, const SchemaField *field, void *member, char *cell)
{
    switch (field->kind) {
    case FIELD_NUMBER:
        *(Number *)member = number_within(cell, -MAX_NUMBER, MAX_NUMBER, UNKNOWN);
        break;
    case FIELD_INSTANT:
        *(Number *)member = number_within(cell, 0, MAX_TIME, 0);
        break;
    case FIELD_BROKER:
        *(size_t *)member = (size_t)number_within(cell, 0, PAIR_SIZE - 1, 0);
        break;
    case FIELD_REAL:
        *(double *)member = parse_real(cell);
        break;
    case FIELD_FLAG:
        *(bool *)member = str_equal(cell, "1");
        break;
    case FIELD_ENUM:
        *(unsigned *)member = enum_from_name(field->names, cell);
        break;
    case FIELD_TEMPLATE:
        *(Template *)member = decoder->last_template =
            template_of(decoder->arena, cell ? unescape(cell) : NULL, name_beside(field, member),
                        decoder->last_template);
        break;
    case FIELD_SPANS:
        *(Trend *)member = parse_spans(decoder->scratch, cell);
        break;
    case FIELD_RATES:
        *(Trend *)member = parse_rates(decoder->arena, *(Trend *)member, cell);
        break;
    default:
        *(const char **)member = cell                        ? keep_text(decoder, unescape(cell))
                                 : field->kind == FIELD_NAME ? "?"
                                                             : NULL;
    }
}

static size_t count_children(const SchemaField *field, Column *column)
{
    if (field->kind == FIELD_INLINE || field->kind == FIELD_POINTER)
        return field->count;
    Number max = field->kind == FIELD_ARRAY ? MAX_DECODED_BYTES : 1;
    return (size_t)number_within(take_cell(column), 0, max, 0);
}

/* Allocates the children of all the rows in one block, in order, and links each row to its own. */
static Rows make_children(Decoder *decoder, const SchemaField *field, Rows rows, Column column)
{
    size_t *counts = arena_alloc(decoder->scratch, rows.count, sizeof *counts), total = 0;
    size_t size = field->schema->size;
    for (size_t i = 0; i < rows.count; i++)
        total += counts[i] = count_children(field, &column);
    decoder->too_large |= total > decoder->bytes_left / size;
    if (decoder->too_large)
        return (Rows){0};
    decoder->bytes_left -= total * size;

    Rows children = {arena_alloc(decoder->scratch, total, sizeof(char *)), .count = 0};
    char *block = field->kind == FIELD_INLINE ? NULL : arena_alloc(decoder->arena, total, size);
    for (size_t i = 0; i < rows.count; i++) {
        char *member = rows.items[i] + field->offset;
        AnyArray own = {block ? block + children.count * size : member, .count = counts[i]};
        if (block && own.count)
            memcpy(member, &own, field->kind == FIELD_ARRAY ? sizeof own : sizeof own.items);
        for (size_t child = 0; child < own.count; child++)
            children.items[children.count++] = own.items + child * size;
    }
    return children;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the schemas nest */
static void read_columns(Decoder *decoder, const char *prefix, const Schema *schema, Rows rows)
{
    for (const SchemaField *field = schema->fields;
         rows.count && field < schema->fields + schema->count; field++) {
        const char *path =
            arena_printf(decoder->scratch, "%s%s%s", prefix, *prefix ? "." : "", field->name);
        Column column = field->scope <= decoder->scope ? find_column(decoder, path) : (Column){0};
        if (field->schema)
            read_columns(decoder, path, field->schema, make_children(decoder, field, rows, column));
        else
            FOR_EACH (char *, row, rows)
                read_cell(decoder, field, *row + field->offset, take_cell(&column));
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the schemas nest */
bool schema_is_beyond(const Schema *schema, const char *line, RecordScope scope)
{
    for (const SchemaField *field = schema->fields; field < schema->fields + schema->count;
         field++) {
        const char *rest = str_after(line, field->name);
        if (rest && *rest == '\t')
            return field->scope > scope;
        if (rest && *rest == '.' && field->schema)
            return field->scope > scope || schema_is_beyond(field->schema, rest + 1, scope);
    }
    return false;
}

bool schema_decode(char *text, const Schema *schema, void *value, Arena *arena, RecordScope scope)
{
    Decoder decoder = {
        .arena = arena, .scratch = arena_new(), .scope = scope, .bytes_left = MAX_DECODED_BYTES};
    for (char *line; decoder.columns.count < MAX_COLUMNS && (line = strsep(&text, "\n"));) {
        const char *path = strsep(&line, "\t");
        *ARRAY_PUSH(decoder.scratch, decoder.columns) = (Column){path, line};
    }
    char *row = value;
    read_columns(&decoder, "", schema, (Rows){&row, .count = 1});
    arena_free(decoder.scratch);
    return !decoder.too_large;
}
