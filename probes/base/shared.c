#include "probes/base/shared.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    atomic_size_t references;
    Arena *arena; /* contains this header too */
    ARRAY(const void *) parts;
    alignas(max_align_t) unsigned char value[];
} Header;

static Header *header_of(const void *value)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the count changes even when the value is const */
    return (Header *)((uintptr_t)value - offsetof(Header, value));
}

void *shared_new(size_t size)
{
    Arena *arena = arena_new();
    Header *header = arena_alloc(arena, 1, sizeof *header + size);
    atomic_init(&header->references, 1);
    header->arena = arena;
    return header->value;
}

Arena *shared_arena(void *value)
{
    return header_of(value)->arena;
}

const void *shared_adopt(void *value, const void *part)
{
    Header *header = header_of(value);
    if (part)
        *ARRAY_PUSH(header->arena, header->parts) = part;
    return part;
}

const void *shared_keep(void *value, const void *part)
{
    return shared_adopt(value, shared_retain(part));
}

const void *shared_retain(const void *value)
{
    if (value)
        atomic_fetch_add(&header_of(value)->references, 1);
    return value;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as parts nest, which is a handful */
void shared_release(const void *value)
{
    if (!value)
        return;
    Header *header = header_of(value);
    if (atomic_fetch_sub(&header->references, 1) != 1)
        return;
    for (size_t i = 0; i < header->parts.count; i++)
        shared_release(header->parts.items[i]);
    arena_free(header->arena);
}
