/* The release number. The man page and the Debian package take theirs from here too. */
#ifndef AMQTOP_TUI_VERSION_H
#define AMQTOP_TUI_VERSION_H

#define VERSION "0.3.0"

#endif
