#include "probes/kahadb/books.h"

#include <limits.h>
#include <string.h>

#include "probes/base/str.h"

enum { FIRST_SLOTS = 1024 };

void books_open(Books *books, size_t expected_postings)
{
    *books = (Books){.arena = arena_new(), .slot_count = FIRST_SLOTS};
    while (books->slot_count / 2 <= expected_postings)
        books->slot_count *= 2;
    books->slots = xcalloc(books->slot_count, sizeof *books->slots);
}

void books_close(Books *books)
{
    FOR_EACH (Home *, home, books->homes) {
        FOR_EACH (Seat *, seat, (*home)->seats)
            buf_free(&(*seat)->bits);
        free((*home)->members.items);
    }
    name_tree_clear(&books->home_names);
    name_tree_clear(&books->seat_names);
    free(books->postings.items);
    free(books->slots);
    arena_free(books->arena);
    *books = (Books){0};
}

Home *books_home(Books *books, const char *name)
{
    Home *home = name_tree_find(&books->home_names, name);
    if (home)
        return home;
    home = ARENA_NEW(books->arena, Home);
    home->name = arena_strdup(books->arena, name);
    home->number = (uint32_t)books->homes.count;
    home->is_topic =
        str_starts(name, kaha_scheme(KAHA_TOPIC)) || str_starts(name, kaha_scheme(KAHA_TEMP_TOPIC));
    name_tree_add(&books->home_names, home);
    return *ARRAY_PUSH(books->arena, books->homes) = home;
}

Seat *books_seat(Books *books, Home *home, const char *key)
{
    char *name = xasprintf("%s\n%s", home->name, key);
    Seat *seat = name_tree_find(&books->seat_names, name);
    if (!seat) {
        seat = ARENA_NEW(books->arena, Seat);
        seat->name = arena_strdup(books->arena, name);
        seat->key = seat->name + strlen(home->name) + 1;
        seat->home = home;
        name_tree_add(&books->seat_names, seat);
        *ARRAY_PUSH(books->arena, home->seats) = seat;
    }
    free(name);
    return seat;
}

/* Finding messages */

static uint32_t *slot_of(const Books *books, uint32_t home, Fingerprint id)
{
    size_t mask = books->slot_count - 1;
    for (size_t at = (id.low + home * (id.high | 1)) & mask;; at = (at + 1) & mask) {
        const Posting *posting =
            books->slots[at] ? &books->postings.items[books->slots[at] - 1] : NULL;
        if (!posting || (posting->home == home && fingerprints_equal(posting->id, id)))
            return &books->slots[at];
    }
}

static void grow_slots(Books *books)
{
    free(books->slots);
    books->slot_count *= 2;
    books->slots = xcalloc(books->slot_count, sizeof *books->slots);
    for (size_t i = 0; i < books->postings.count; i++) {
        const Posting *posting = &books->postings.items[i];
        if (posting->takers)
            *slot_of(books, posting->home, posting->id) = (uint32_t)i + 1;
    }
}

Posting *books_find(const Books *books, const Home *home, Fingerprint id)
{
    uint32_t number = *slot_of(books, home->number, id);
    Posting *posting = number ? &books->postings.items[number - 1] : NULL;
    return posting && posting->takers ? posting : NULL;
}

/* Who awaits them */

bool seat_awaits(const Seat *seat, const Posting *posting)
{
    size_t bit = posting->position - seat->base;
    return posting->position >= seat->base && bit / CHAR_BIT < seat->bits.length &&
           (unsigned char)seat->bits.data[bit / CHAR_BIT] >> bit % CHAR_BIT & 1;
}

static void flip(Seat *seat, const Posting *posting)
{
    size_t bit = posting->position - seat->base;
    while (seat->bits.length <= bit / CHAR_BIT)
        buf_add(&seat->bits, "", 1);
    ((unsigned char *)seat->bits.data)[bit / CHAR_BIT] ^= (unsigned char)(1U << bit % CHAR_BIT);
}

void books_give(Books *books, Posting *posting, Seat *seat)
{
    if (seat && (posting->position < seat->base || seat_awaits(seat, posting)))
        return;
    if (seat) {
        flip(seat, posting);
        seat->pending++;
    }
    if (posting->takers++)
        return;
    books->homes.items[posting->home]->pending++;
    *slot_of(books, posting->home, posting->id) = (uint32_t)(posting - books->postings.items) + 1;
}

static void take_from(Home *home, Posting *posting, Seat *seat)
{
    if (seat_awaits(seat, posting)) {
        flip(seat, posting);
        seat->pending--;
        posting->takers--;
        home->pending -= posting->takers ? 0 : 1;
    }
}

void books_take(Books *books, Posting *posting, Seat *seat)
{
    Home *home = books->homes.items[posting->home];
    if (seat) {
        take_from(home, posting, seat);
        return;
    }
    FOR_EACH (Seat *, each, home->seats)
        take_from(home, posting, *each);
    home->pending -= posting->takers != 0;
    posting->takers = 0;
}

static Posting *post(Books *books, Home *home, const Deed *deed, Spot spot)
{
    if (books->postings.count >= books->slot_count / 2)
        grow_slots(books);
    Posting posting = {deed->id,   deed->sent_at, spot,
                       deed->size, home->number,  .position = (uint32_t)home->members.count};
    posting.old_layout = (deed->marks & DEED_OLD_LAYOUT) != 0;
    *HEAP_PUSH(home->members) = (uint32_t)books->postings.count;
    home->id_bytes += deed->id_length;
    *HEAP_PUSH(books->postings) = posting;
    return &books->postings.items[books->postings.count - 1];
}

void books_add(Books *books, Home *home, const Deed *deed, Spot spot)
{
    if (books_find(books, home, deed->id))
        return;
    Posting *posting = post(books, home, deed, spot);
    if (!home->is_topic) {
        books_give(books, posting, NULL);
        return;
    }
    FOR_EACH (Seat *, seat, home->seats)
        if ((*seat)->active)
            books_give(books, posting, *seat);
}

void books_add_unsure(Books *books, Home *home, const Deed *deed, Spot spot)
{
    post(books, home, deed, spot)->unsure = true;
}

/* Subscriptions and destinations */

static void vacate(Seat *seat, size_t base)
{
    buf_clear(&seat->bits);
    seat->active = false;
    seat->base = base;
    seat->pending = 0;
}

void books_subscribe(Books *books, Seat *seat, Spot record, bool retroactive)
{
    Home *home = seat->home;
    if (!seat->active)
        vacate(seat, retroactive ? 0 : home->members.count);
    seat->active = true;
    seat->record = record;
    for (size_t i = 0; retroactive && i < home->members.count; i++) {
        Posting *posting = &books->postings.items[home->members.items[i]];
        if (posting->takers)
            books_give(books, posting, seat);
    }
}

void books_unsubscribe(Books *books, Seat *seat)
{
    Home *home = seat->home;
    for (size_t i = seat->base; seat->pending && i < home->members.count; i++)
        take_from(home, &books->postings.items[home->members.items[i]], seat);
    vacate(seat, 0);
}

void books_remove(Books *books, Home *home)
{
    FOR_EACH (const uint32_t, member, home->members)
        books->postings.items[*member].takers = 0;
    FOR_EACH (Seat *, seat, home->seats)
        vacate(*seat, 0);
    home->members.count = 0;
    home->pending = home->id_bytes = 0;
    home->exists = false;
}
