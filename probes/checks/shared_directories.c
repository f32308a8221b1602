#include "probes/checks/shared_directories.h"

#include "probes/base/str.h"

/* This long after a failover, both hosts have been listed again and the NFS caches have expired. */
enum { TAKEOVER_SETTLES = 3 * MINUTE };

static bool has_settled(const StoreSample *store)
{
    return store && known(store->lock_taken_at) && known(store->clock) &&
           store->clock - store->lock_taken_at > TAKEOVER_SETTLES;
}

/* Equal contents prove that the file is the same, because the file contains the time at which it
 * was last opened. The contents change at a failover, but the inode does not. Equal inodes prove
 * nothing, because hosts that were cloned from one image have equal inodes too. */
static Tristate same_file(const Observations *observed, const DirectoryStamp *a,
                          const DirectoryStamp *b)
{
    if (!a->listed || !b->listed || (!a->inode && !b->inode))
        return TRI_UNKNOWN;
    if (!a->inode || !b->inode)
        return NO;
    if (str_equal(a->checksum, b->checksum))
        return YES;
    return !str_equal(a->inode, b->inode) || has_settled(observed[0].store) ? NO : TRI_UNKNOWN;
}

Tristate scheduler_is_shared(const Observations *observed)
{
    const StoreListing *a = observed[0].listing, *b = observed[1].listing;
    return a && b ? same_file(observed, &a->scheduler, &b->scheduler) : TRI_UNKNOWN;
}

Tristate indexes_are_shared(const Observations *observed)
{
    const StoreListing *a = observed[0].listing, *b = observed[1].listing;
    if (!a || !b)
        return TRI_UNKNOWN;
    if (a->indexes.count != b->indexes.count)
        return NO;
    Tristate shared = YES;
    for (size_t i = 0; i < a->indexes.count && shared != NO; i++) {
        Tristate same = same_file(observed, &a->indexes.items[i], &b->indexes.items[i]);
        shared = same == YES ? shared : same;
    }
    return shared;
}
