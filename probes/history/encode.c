#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "probes/history/schema.h"
#include "probes/model/trend.h"

typedef ARRAY(const char *) Rows; /* the addresses of structs of one shape */

typedef struct {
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

/* By hand, since printf would take most of the time of a large record. */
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

static AnyArray children_of(const Member *field, const void *member)
{
    AnyArray children = {0};
    memcpy(&children, member, field->kind == FIELD_ARRAY ? sizeof children : sizeof(char *));
    if (field->kind != FIELD_ARRAY)
        children.count = children.items != NULL;
    return children;
}

static void add_cell(const Encoder *encoder, const Member *field, const void *member)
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
    case FIELD_WORD:
        add_text(encoder, field->words->name(*(const unsigned *)member));
        break;
    case FIELD_TEXT:
    case FIELD_NAME:
        add_text(encoder, *(const char *const *)member);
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

static void add_column(const Encoder *encoder, const char *path, const Member *field, Rows rows)
{
    buf_add_text(encoder->out, path);
    FOR_EACH (const char *, row, rows) {
        buf_add(encoder->out, "\t", 1);
        add_cell(encoder, field, *row + field->offset);
    }
    buf_add_text(encoder->out, "\n");
}

static Rows rows_within(Arena *scratch, const Member *field, Rows rows)
{
    Rows within = {0};
    FOR_EACH (const char *, row, rows) {
        const char *first = *row + field->offset;
        size_t count = field->count;
        if (field->kind != FIELD_INLINE) {
            AnyArray children = children_of(field, first);
            first = children.items;
            count = children.count;
        }
        for (size_t i = 0; i < count; i++)
            *ARRAY_PUSH(scratch, within) = first + i * field->shape->size;
    }
    return within;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the shapes nest */
static void add_columns(const Encoder *encoder, const char *prefix, const Shape *shape, Rows rows)
{
    for (const Member *field = shape->fields; rows.count && field < shape->fields + shape->count;
         field++) {
        const char *path =
            arena_printf(encoder->scratch, "%s%s%s", prefix, *prefix ? "." : "", field->name);
        if (field->kind != FIELD_INLINE && field->kind != FIELD_POINTER)
            add_column(encoder, path, field, rows);
        if (field->shape)
            add_columns(encoder, path, field->shape, rows_within(encoder->scratch, field, rows));
    }
}

void shape_encode(Buf *out, const Shape *shape, const void *value, const TextFilter *filter)
{
    Encoder encoder = {out, arena_new(), filter};
    const char *row = value;
    add_columns(&encoder, "", shape, (Rows){&row, .count = 1});
    arena_free(encoder.scratch);
}
