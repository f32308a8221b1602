/* The id of an XA transaction, and its two spellings.
 *
 * amqtop writes XID:[7,globalId=01ff,branchId=62], with two hex digits for each byte, so that the
 * text can be turned back into the id. ActiveMQ's log and MBeans have the same form, but write that
 * global id as 1ffffffff, which several ids share. The two spellings are equal if every byte is
 * from 0x10 to 0x7f, as in an id that is text. */
#ifndef AMQTOP_MODEL_XID_H
#define AMQTOP_MODEL_XID_H

#include "probes/base/bytes.h"

/* mKahaDB stores a local transaction as an XA transaction with this format id. Its global id is
 * the connection's id and its branch is a number, so amqtop writes it as TX:CONNECTION:NUMBER. */
enum { XID_LOCAL_FORMAT = 61616 };

typedef struct {
    int32_t format;
    ByteSpan global, branch; /* borrowed */
} Xid;

typedef ARRAY(Xid) Xids;

void xid_add_text(Buf *text, const Xid *xid);
const char *xid_text(Arena *arena, const Xid *xid);
const char *xid_broker_text(Arena *arena, const Xid *xid); /* as XATransactionId.toString() */

/* The reverse of xid_text(). The bytes are in the arena. */
bool xid_parse(Arena *arena, const char *text, Xid *xid);

#endif
