# make            build build/amqtop
# make install    install it under PREFIX, with its man page, completions and unit; also `make deb`
# make dist       an archive whose binary needs only glibc 2.28; `make rpm` packages it
# make demo       install what is missing, start a real broker pair, open the console on it
# make picture    draw the README's picture from the demo
# make test       install what is missing, run the tests under ASan and UBSan
# make test-destructive  interrupt and resume each action that changes a store
# make test-threads  run the tests that start every kind of thread under TSan
# make test-systemd  stop, hold and start brokers on two hosts under real systemd; needs root
# make test-compat  test what differs in newer ActiveMQs, fetched with Maven; takes COMPAT_TESTS
# make test-long  run all slow tests, and test-threads and test-histories
# make test-histories  check the actions on generated histories; takes SEEDS, WORKERS and ACTIONS
# make test-nfs   the tests on the kernel's NFS, in emulated guests; RECORD=1 keeps their answers
# make fuzz       fuzz each parser for FUZZ_SECONDS, or only those in FUZZ
# make bench      measure against the targets in docs/internals/benchmarks.md
# make lint       check format, includes, C, shell and Python; `make format` fixes the format

BUILD    ?= build
PREFIX   ?= /usr/local
PYTHON   ?= /usr/bin/python3
SCENARIO ?= healthy
comma    := ,
SEEDS    ?= $(if $(filter-out 5.17,$(LAB_ACTIVEMQ)),1-50$(comma)201-240,1-400)
WORKERS  ?= 4
COMPAT_TESTS ?= compat
CFLAGS   ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
# A newer compiler may warn of more, and that must not keep a user from building.
export WERROR ?= $(if $(filter lint% test% fuzz,$(MAKECMDGOALS)),-Werror)
JOBS     := $(shell nproc)

PACKAGES := ncursesw libssh2 libcurl libcjson inih expat zlib sqlite3 openssl libmicrohttpd
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wcast-qual \
            -Wwrite-strings -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
# Asked for only when something is compiled, so that `make test` can install them first.
C_FLAGS   = -std=c11 -D_GNU_SOURCE -pthread -I. -I$(BUILD)/embedded $(WARNINGS) \
            $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES))) $(CPPFLAGS)
LIBS      = -pthread -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lm

# The same sources are built once more for each set of sanitizers.
FLAGS_release = $(CFLAGS)
FLAGS_san     = -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined,float-cast-overflow \
                -fno-sanitize-recover=all
FLAGS_tsan    = -O1 -g -fsanitize=thread
FLAGS_fuzz    = $(FLAGS_san) -fsanitize=fuzzer-no-link -D__SANITIZE_ADDRESS__ # as gcc defines it

files_in  = $(sort $(shell find $(1) -name '$(2)'))
PRODUCT  := tui views actions probes
PACKAGER := $(wildcard tui/packaging/*.c)
PORTABLE := tui/packaging/dist/portability.c
SOURCES  := $(filter-out $(PACKAGER) $(PORTABLE),$(call files_in,$(PRODUCT),*.c))
LIBRARY  := $(filter-out tui/main.c,$(SOURCES))
UNITS    := $(wildcard tests/unit/test_*.c)
SUPPORT  := $(filter-out $(UNITS),$(wildcard tests/unit/*.c))
C_FILES  := $(SOURCES) $(PACKAGER) $(PORTABLE) $(UNITS) $(SUPPORT) $(wildcard tests/fuzz/*.c)
HEADERS  := $(call files_in,$(PRODUCT) tests,*.h)
SCRIPTS  := $(call files_in,actions probes,*.sh)
EMBEDDED := $(patsubst %,$(BUILD)/embedded/%.inc,$(SCRIPTS) $(wildcard themes/*.ini tui/packaging/*.in))
SHIPPED  := $(addprefix $(BUILD)/,amqtop.1 amqtop.bash _amqtop)
UNIT_PROGRAMS := $(UNITS:%.c=$(BUILD)/san/%)

FUZZ         ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 30
FUZZERS      := $(FUZZ:%=$(BUILD)/fuzz/tests/fuzz/fuzz_%)
REPLAYERS    := $(FUZZ:%=$(BUILD)/san/tests/fuzz/fuzz_%)
HARNESS      := $(addprefix tests/fuzz/,fuzz.o memory_store.o stand_ins.o) libamqtop.a
stand_ins_of  = $(shell sed -n 's/^STAND_IN(\(.*\));/-Wl,--wrap=\1/p' $(1))
STAND_INS     = $(call stand_ins_of,tests/fuzz/stand_ins.c)

PYTEST = PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -c tests/pytest.ini tests/e2e -n 4 --dist loadfile

.PHONY: all install uninstall deb dist rpm demo picture test test-unit test-corpus test-e2e \
        test-destructive test-threads test-systemd test-compat test-long test-histories test-nfs \
        fuzz bench lint lint-all format clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/amqtop $(SHIPPED)

$(BUILD)/amqtop: $(BUILD)/release/amqtop
	cp -f $< $@

# A file becomes the initialiser of a char array: `{ #include "themes/dark.ini.inc" }`. A script
# first goes through EMBED, which puts in the files that it sources and takes out its comments.
EMBED   := probes/host/scripts/embed.awk
SOURCED := $(sort $(shell sed -n 's/^[.] //p' $(SCRIPTS)))
as_chars = { od -An -v -to1 $(1) | sed "s/[0-7][0-7]*/'\\\\&',/g"; echo 0; }

$(BUILD)/embedded/%.sh.inc: %.sh $(EMBED) $(SOURCED)
	@mkdir -p $(@D)
	@awk -f $(EMBED) $< >$(@:.inc=.sent)
	@$(call as_chars,$(@:.inc=.sent)) >$@

$(BUILD)/embedded/%.inc: %
	@mkdir -p $(@D)
	@$(call as_chars,$<) >$@

define variant
$(BUILD)/$(1)/%.o: %.c | $(EMBEDDED)
	@mkdir -p $$(@D)
	@echo "CC $$@"
	@$$(CC) $$(C_FLAGS) $$(FLAGS_$(1)) -MMD -MP -c $$< -o $$@

$(BUILD)/$(1)/libamqtop.a: $(LIBRARY:%.c=$(BUILD)/$(1)/%.o)
	@rm -f $$@ && $$(AR) qcs $$@ $$^

$(BUILD)/$(1)/amqtop: $(BUILD)/$(1)/tui/main.o $(BUILD)/$(1)/libamqtop.a
	@echo "LD $$@"
	@$$(CC) $$(FLAGS_$(1)) $$(LDFLAGS) $$^ $$(LIBS) -o $$@

-include $(C_FILES:%.c=$(BUILD)/$(1)/%.d)
endef
$(foreach name,release san tsan fuzz,$(eval $(call variant,$(name))))

$(UNIT_PROGRAMS): %: %.o $(SUPPORT:%.c=$(BUILD)/san/%.o) $(BUILD)/san/libamqtop.a
	@$(CC) $(FLAGS_san) $(call stand_ins_of,$(*:$(BUILD)/san/%=%.c)) $^ $(LIBS) -lcmocka -o $@

$(FUZZERS): %: %.o $(BUILD)/fuzz/tests/fuzz/mutator.o $(HARNESS:%=$(BUILD)/fuzz/%)
	@$(CC) $(FLAGS_san) -fsanitize=fuzzer $(STAND_INS) $^ $(LIBS) -o $@

$(REPLAYERS): %: %.o $(BUILD)/san/tests/fuzz/replay.o $(HARNESS:%=$(BUILD)/san/%)
	@$(CC) $(FLAGS_san) $(STAND_INS) $^ $(LIBS) -o $@

$(BUILD)/packaging: $(PACKAGER:%.c=$(BUILD)/release/%.o) $(BUILD)/release/libamqtop.a
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(SHIPPED): $(BUILD)/packaging
	@$< $(@F) >$@

SHARE    = $(DESTDIR)$(PREFIX)/share
UNIT_DIR = $(DESTDIR)$(PREFIX)/lib/systemd/system

install: all
	install -D -m 755 $(BUILD)/amqtop "$(DESTDIR)$(PREFIX)/bin/amqtop"
	install -D -m 644 $(BUILD)/amqtop.1 "$(SHARE)/man/man1/amqtop.1"
	install -D -m 644 $(BUILD)/amqtop.bash "$(SHARE)/bash-completion/completions/amqtop"
	install -D -m 644 $(BUILD)/_amqtop "$(SHARE)/zsh/site-functions/_amqtop"
	install -D -m 644 -t "$(UNIT_DIR)" tui/packaging/amqtop-watch@.service
	install -D -m 644 -t "$(SHARE)/doc/amqtop" README.md
	find docs -type f -exec install -D -m 644 {} "$(SHARE)/doc/amqtop/{}" ';'
	install -D -m 644 -t "$(SHARE)/doc/amqtop/themes" themes/*

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/amqtop" "$(SHARE)/man/man1/amqtop.1" \
	    "$(SHARE)/bash-completion/completions/amqtop" "$(SHARE)/zsh/site-functions/_amqtop" \
	    "$(UNIT_DIR)/amqtop-watch@.service"
	rm -rf "$(SHARE)/doc/amqtop"

deb: all
	@rm -rf $(BUILD)/deb $(BUILD)/amqtop_*.deb
	@$(MAKE) -s install DESTDIR=$(BUILD)/deb PREFIX=/usr
	@tui/packaging/deb.sh $(BUILD)/deb $(BUILD)

DIST := $(abspath $(BUILD))/dist
DIST_MAKE = $(MAKE) -s -j$(JOBS) BUILD=$(BUILD)/dist PACKAGES=$(DIST)/amqtop.pc \
            CC=$(DIST)/toolchain/bin/x86_64-conda-linux-gnu-gcc \
            CPPFLAGS='-fPIE -include $(PORTABLE:.c=.h)'
DIST_OBJECT := $(PORTABLE:%.c=$(BUILD)/dist/release/%.o)
DIST_LDFLAGS = $(DIST_OBJECT) -pie -Wl,-z,relro,-z,now \
               -Wl,--wrap=X509_get_default_cert_file,--wrap=arc4random_buf

$(DIST)/amqtop.pc: tui/packaging/dist/libraries.sh
	@$< $(DIST)

dist:
	@tests/setup.sh dist
	@$(MAKE) -s $(DIST)/amqtop.pc
	@rm -rf $(DIST)/tree $(DIST)/release/amqtop $(BUILD)/amqtop-*.tar.gz
	@$(DIST_MAKE) $(DIST_OBJECT)
	@$(DIST_MAKE) LDFLAGS='$(DIST_LDFLAGS)' install DESTDIR= PREFIX=$(DIST)/tree
	@tui/packaging/dist/archive.sh $(DIST)/tree $(DIST)/usr/licences $(BUILD)

rpm: dist
	@tests/setup.sh rpm
	@rm -f $(BUILD)/amqtop-*.rpm
	@rpmbuild --quiet -bb tui/packaging/dist/amqtop.spec --define '_topdir $(DIST)/rpm' \
	    --define '_sourcedir $(abspath $(BUILD))' --define '_rpmdir $(abspath $(BUILD))' \
	    --define '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' \
	    --define "amqtop_version $$($(DIST)/amqtop --version | cut -d' ' -f2)"
	@ls $(BUILD)/amqtop-*.rpm

demo:
	@tests/setup.sh test
	@$(MAKE) -s -j$(JOBS) all
	@PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests $(PYTHON) -m lab.demo --scenario $(SCENARIO) $(BUILD)/amqtop

picture:
	@tests/setup.sh test
	@$(MAKE) -s -j$(JOBS) all
	@PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests $(PYTHON) -m lab.picture $(BUILD)/amqtop docs/console.svg

test:
	@tests/setup.sh test
	@$(MAKE) -s -j$(JOBS) all $(BUILD)/san/amqtop $(UNIT_PROGRAMS) $(REPLAYERS)
	@$(MAKE) -s test-unit test-corpus test-e2e

test-unit: $(UNIT_PROGRAMS)
	@for program in $^; do $$program || exit; done

test-corpus: $(REPLAYERS)
	@for name in $(FUZZ); do $(BUILD)/san/tests/fuzz/fuzz_$$name tests/fuzz/corpus/$$name/* || exit; done

test-e2e: $(BUILD)/san/amqtop
	AMQTOP=$< $(PYTEST) -m 'not long'

test-destructive:
	@tests/setup.sh test
	@$(MAKE) -s -j$(JOBS) $(BUILD)/san/amqtop
	AMQTOP=$(BUILD)/san/amqtop $(PYTEST) -m destructive

test-threads:
	@tests/setup.sh test
	@$(MAKE) -s -j$(JOBS) $(BUILD)/tsan/amqtop
	AMQTOP=$(BUILD)/tsan/amqtop $(PYTEST) -m threads

test-long:
	@tests/setup.sh compat
	@$(MAKE) -s -j$(JOBS) $(BUILD)/san/amqtop
	AMQTOP=$(BUILD)/san/amqtop $(PYTEST) -m 'long and not systemd'
	@$(MAKE) -s test-threads test-histories

# Each worker boots two hosts of its own.
test-systemd:
	@tests/setup.sh hosts
	@$(MAKE) -s -j$(JOBS) $(BUILD)/san/amqtop
	AMQTOP=$(BUILD)/san/amqtop $(PYTEST) -n 2 --dist load -m systemd

# With the release build, since hundreds of runs under the sanitizers would take hours.
test-histories:
	@tests/setup.sh test
	@$(MAKE) -s -j$(JOBS) $(BUILD)/amqtop
	@AMQTOP=$(BUILD)/amqtop PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests $(PYTHON) -m histories $(SEEDS) \
	    --workers $(WORKERS) --keep $(BUILD)/histories --actions $(ACTIONS)

test-compat:
	@tests/setup.sh compat
	@$(MAKE) -s -j$(JOBS) $(BUILD)/san/amqtop
	AMQTOP=$(BUILD)/san/amqtop tests/compat/run.sh env $(PYTEST) -m '$(COMPAT_TESTS)'

test-nfs:
	@tests/setup.sh nfs
	@$(MAKE) -s -j$(JOBS) $(BUILD)/san/amqtop
	AMQTOP=$(BUILD)/san/amqtop PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -c tests/pytest.ini -v \
	    tests/e2e/test_nfs.py

fuzz:
	@tests/setup.sh fuzz
	@$(MAKE) -s -j$(JOBS) CC=clang $(FUZZERS)
	@tests/fuzz/run.sh $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ)

bench:
	@tests/setup.sh test
	@$(MAKE) -s -j$(JOBS) all
	@PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests $(PYTHON) -m bench $(BUILD)/amqtop

lint:
	@tests/setup.sh lint
	@$(MAKE) -s -j$(JOBS) lint-all

# Compiling is a check too: warnings are errors.
lint-all: all $(patsubst %,$(BUILD)/tidy/%.ok,$(SOURCES) $(PACKAGER) $(PORTABLE))
	clang-format --dry-run -Werror $(C_FILES) $(HEADERS)
	$(PYTHON) tests/include_rule.py
	printf '#include "%s"\n' $(filter-out tests/%,$(HEADERS)) | $(CC) $(C_FLAGS) -fsyntax-only -x c -
	shellcheck .ci/run $(SCRIPTS) $(shell find tests tui -name '*.sh')
	shellcheck --shell=bash $(BUILD)/amqtop.bash
	$(PYTHON) -m flake8 tests
	$(PYTHON) -m mypy
	@echo "lint: clean"

$(BUILD)/tidy/%.ok: % $(HEADERS) .clang-tidy | $(EMBEDDED)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(C_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

format:
	clang-format -i $(C_FILES) $(HEADERS)

clean:
	rm -rf $(BUILD)
