# Programs whose stacks, waits and CPU time are known. They are built once, as distributions build programs, and
# serve every build of wholetrace and the virtual machine.
OUT := ../../build/workloads
CC := gcc
CFLAGS := -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -fno-builtin -D_GNU_SOURCE -pthread \
	-Wall -Wextra -Werror
export PATH := /usr/bin:/bin:$(PATH)

SIMPLE := $(filter-out chain plugin workload,$(basename $(wildcard *.c)))
# Those that say "32-bit too" are also built as NAME-32.
NARROW := $(patsubst %.c,%-32,$(shell grep -l "32-bit too" *.c))
CHAINS := bfd gold lld mold no-pie static static-pie other other-static
DERIVED := chain-bfd.debug chain-other.debug chain-stripped chain-debuglink chain-minidebuginfo
OTHERS := chain-32 plugin-a.so plugin-b.so language-c++ language-rust language-go runtime-go Language.class
OTHERS += heap-static heap-builtin heap-sanitized heap-operators heap-plugin-a.so heap-plugin-b.so

OTHERS += probed probed-plugin.so probed-go

all: $(addprefix $(OUT)/,$(SIMPLE) $(NARROW) $(CHAINS:%=chain-%) $(DERIVED) $(OTHERS))
.PHONY: all
.DELETE_ON_ERROR:
.SECONDARY:
$(shell mkdir -p $(OUT))

COMMON := workload.h Makefile
LINK = $(CC) $(CFLAGS) $(FLAGS) -o $@ $(filter %.c %.o,$^) $$(grep -q "<liburing.h>" $< && echo -luring)

$(OUT)/workload.o: workload.c $(COMMON)
	$(CC) $(CFLAGS) -fPIC -fno-semantic-interposition -c -o $@ $<

$(OUT)/%: %.c $(OUT)/workload.o $(COMMON)
	$(LINK)

$(CHAINS:%=$(OUT)/chain-%): chain.c $(OUT)/workload.o $(COMMON)
	$(LINK)
$(OUT)/%-32: %.c workload.c $(COMMON)
	$(LINK) -m32
$(foreach linker,bfd gold lld mold,$(eval $(OUT)/chain-$(linker): FLAGS = -fuse-ld=$(linker)))
$(foreach mode,no-pie static static-pie,$(eval $(OUT)/chain-$(mode): FLAGS = -$(mode)))
# Another build, with other names at the same addresses.
$(OUT)/chain-other: FLAGS = -Douter=other_outer -Dinner=other_inner
$(OUT)/chain-other-static: FLAGS = -Douter=other_outer -Dinner=other_inner -static

$(OUT)/%.debug: $(OUT)/%
	objcopy --only-keep-debug $< $@
$(OUT)/chain-stripped: $(OUT)/chain-bfd
	strip -o $@ $<
$(OUT)/chain-debuglink: $(OUT)/chain-stripped $(OUT)/chain-bfd.debug
	objcopy --add-gnu-debuglink=$(word 2,$^) $< $@
$(OUT)/chain-minidebuginfo: $(OUT)/chain-stripped $(OUT)/chain-bfd.debug
	objcopy --strip-debug $(word 2,$^) $@.symbols
	xz -f $@.symbols
	objcopy --add-section .gnu_debugdata=$@.symbols.xz $< $@

$(OUT)/plugin-%.so: plugin.c $(OUT)/workload.o $(COMMON)
	$(LINK) -shared -fPIC -Dplugin_work=plugin_$*_work

$(OUT)/language-c++: language.cc $(OUT)/workload.o $(COMMON)
	g++ $(CFLAGS) -o $@ $< $(OUT)/workload.o
$(OUT)/language-rust: language.rs
	rustc -C opt-level=2 -o $@ $<
$(OUT)/%-go: %.go
	CGO_ENABLED=0 GOCACHE=$(abspath $(OUT))/go-cache go build -o $@ $<
$(OUT)/Language.class: Language.java
	javac -d $(OUT) $<

$(OUT)/libprobed.so: probed_library.cc $(COMMON)
	g++ $(CFLAGS) -gdwarf-4 -shared -fPIC -o $@ $<
	objcopy --only-keep-debug $@ $@.debug
	objcopy --strip-all --add-gnu-debuglink=$@.debug $@
$(OUT)/probed-plugin.so: probed_library.cc $(COMMON)
	g++ $(CFLAGS) -shared -fPIC -Dlibrary_step=plugin_step -Dlibrary_level=plugin_level -o $@ $<
$(OUT)/probed: probed.cc $(OUT)/libprobed.so $(OUT)/workload.o $(COMMON)
	g++ $(CFLAGS) -o $@ $< $(OUT)/workload.o -L$(OUT) -lprobed -Wl,-rpath,'$$ORIGIN'
$(OUT)/heap-static: FLAGS = -static -Wl,--no-warnings
$(OUT)/heap-builtin: FLAGS = -Wl,--whole-archive -l:libjemalloc_pic.a -Wl,--no-whole-archive -lstdc++ -lm
$(OUT)/heap-sanitized: FLAGS = -fsanitize=address
$(OUT)/heap-static $(OUT)/heap-builtin $(OUT)/heap-sanitized: heap.c $(OUT)/workload.o $(COMMON)
	$(CC) $(CFLAGS) -o $@ $< $(OUT)/workload.o $(FLAGS)
$(OUT)/heap-plugin-a.so: FLAGS = -shared -fPIC -DNAME=plugin_a -DFRAME_BYTES=16
$(OUT)/heap-plugin-b.so: FLAGS = -shared -fPIC -DNAME=plugin_b -DFRAME_BYTES=64
$(OUT)/heap-operators $(OUT)/heap-plugin-a.so $(OUT)/heap-plugin-b.so: heap_operators.cc $(OUT)/workload.o $(COMMON)
	g++ $(CFLAGS) $(FLAGS) -o $@ $< $(OUT)/workload.o
