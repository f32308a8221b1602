/* What amqtop uses of glibc after 2.28. `make dist` includes this file before every source. */
#ifndef AMQTOP_TUI_PACKAGING_DIST_PORTABILITY_H
#define AMQTOP_TUI_PACKAGING_DIST_PORTABILITY_H

void closefrom(int lowest);

#endif
