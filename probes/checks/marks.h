/* The marks of a pair, from what each host reads in `.amqtop/`. */
#ifndef AMQTOP_CHECKS_MARKS_H
#define AMQTOP_CHECKS_MARKS_H

#include "probes/checks/case.h"

/* The result borrows from the cases' store samples. */
Marks marks_join(const Case cases[PAIR_SIZE]);

#endif
