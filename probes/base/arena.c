#include "probes/base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    FIRST_BLOCK_BYTES = 2048,
    /* Blocks double up to this size, since malloc would mmap() each much larger one. */
    HEAP_BLOCK_BYTES = 64 * 1024,
    /* The blocks of a large arena are this fraction of it. They are mapped, so that freeing them
     * gives the memory back to the system instead of leaving holes in the heap. */
    LARGE_BLOCK_DIVISOR = 4,
    FIRST_CAPACITY = 4,
    SHORT_TEXT_BYTES = 256,
};

/* Under ASan a poisoned gap follows each allocation, so that overruns show as on the heap. ASan
 * marks memory in units of 8 bytes. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 16, TEXT_ALIGNMENT = 8 };
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes)
enum { GAP_BYTES = 0, TEXT_ALIGNMENT = 1 };
#endif

typedef struct Block {
    struct Block *next;
    alignas(max_align_t) unsigned char bytes[];
} Block;

typedef struct {
    void (*release)(void *resource);
    void *resource;
} Cleanup;

struct Arena {
    ARRAY(Cleanup) cleanups;
    Block *blocks;
    unsigned char *spare; /* the unused end of the block being filled */
    size_t spare_bytes;
    size_t block_bytes;  /* of the next block; it grows, so that small arenas stay small */
    size_t filled_bytes; /* of the blocks that were divided */
};

Arena *arena_new(void)
{
    Arena *arena = xcalloc(1, sizeof *arena);
    arena->block_bytes = FIRST_BLOCK_BYTES;
    return arena;
}

void arena_free(Arena *arena)
{
    if (!arena)
        return;
    FOR_EACH (const Cleanup, cleanup, arena->cleanups)
        cleanup->release(cleanup->resource);
    for (Block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(arena);
}

void arena_on_free(Arena *arena, void (*release)(void *resource), void *resource)
{
    *ARRAY_PUSH(arena, arena->cleanups) = (Cleanup){release, resource};
}

static unsigned char *add_block(Arena *arena, size_t bytes)
{
    Block *block = xcalloc(1, sizeof *block + bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

/* Makes sure that `bytes` are spare. */
static void reserve(Arena *arena, size_t bytes)
{
    if (arena->spare && bytes <= arena->spare_bytes)
        return;
    arena->spare = add_block(arena, arena->block_bytes);
    arena->spare_bytes = arena->block_bytes;
    ASAN_POISON_MEMORY_REGION(arena->spare, arena->spare_bytes);
    arena->filled_bytes += arena->block_bytes;
    arena->block_bytes = MAX(MIN(arena->block_bytes * 2, HEAP_BLOCK_BYTES),
                             arena->filled_bytes / LARGE_BLOCK_DIVISOR);
}

static void *allocate(Arena *arena, size_t bytes, size_t alignment)
{
    if (bytes > MIN(arena->block_bytes, HEAP_BLOCK_BYTES) / 4)
        return add_block(arena, bytes);
    reserve(arena, alignment - 1 + bytes + GAP_BYTES);
    size_t padding = -(uintptr_t)arena->spare & (alignment - 1);
    unsigned char *memory = arena->spare + padding;
    arena->spare = memory + bytes + GAP_BYTES;
    arena->spare_bytes -= padding + bytes + GAP_BYTES;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > (size_t)-1 / 2)
        fatal("out of memory");
    return allocate(arena, bytes, alignof(max_align_t));
}

char *arena_strndup(Arena *arena, const char *bytes, size_t length)
{
    char *copy = allocate(arena, length + 1, TEXT_ALIGNMENT);
    return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_strdup(Arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(Arena *arena, const char *format, va_list args)
{
    char short_text[SHORT_TEXT_BYTES];
    va_list measured;
    va_copy(measured, args);
    int length = vsnprintf(short_text, sizeof short_text, format, measured);
    va_end(measured);
    if (length < 0)
        fatal("cannot format \"%s\"", format);
    if ((size_t)length < sizeof short_text)
        return arena_strndup(arena, short_text, (size_t)length);
    char *text = arena_alloc(arena, (size_t)length + 1, 1);
    vsnprintf(text, (size_t)length + 1, format, args);
    return text;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void *array_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    /* An array in an arena that was emptied gets new memory, since a copy of the array may still
     * point at the old items. */
    if (count >= *capacity || (arena && count == 0)) {
        *capacity = count ? count * 2 : arena ? FIRST_CAPACITY : 1;
        if (!arena)
            items = xreallocarray(items, *capacity, size);
        else if (count == 0)
            items = arena_alloc(arena, *capacity, size);
        else
            items = memcpy(arena_alloc(arena, *capacity, size), items, count * size);
    }
    memset((unsigned char *)items + count * size, 0, size);
    return items;
}
