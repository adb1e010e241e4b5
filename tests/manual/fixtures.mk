# The files that the manual's commands expect. The test asks for each one as a command first names it.
HERE := $(dir $(MAKEFILE_LIST))
PROGRAMS := $(HERE)programs
TOP := $(HERE)../..

app bank deep:
	cc -O2 -g $(PROGRAMS)/$@.c -o $@
old/app:
	mkdir old && cc -O2 -g $(PROGRAMS)/app.c -o $@
new/app:
	mkdir new && cc -O2 -g -DFASTER $(PROGRAMS)/app.c -o $@
app.c app.go app.py:
	cp $(PROGRAMS)/$@ .
app.jar:
	javac -d classes $(PROGRAMS)/App.java && jar -cfe $@ App -C classes .
queries.sql:
	cp $(TOP)/tests/programs/$@ .
event_loop.c:
	cp $(TOP)/examples/$@ .
event_loop:
	cc -O2 -g $(TOP)/examples/$@.c $$(pkg-config --cflags --libs sps) -o $@
words.c:
	sed -n '/^```c$$/,/^```$$/{/^```/!p}' $(TOP)/docs/first-profile.md >$@
stacks.folded.gz:
	printf 'main;parse 30\nmain;render 12\n' | gzip >$@

# A project for `make` to build.
make:
	cp $(PROGRAMS)/*.c $(TOP)/examples/*.c .
	printf '%s\n' 'CFLAGS = -O2 -g $$(shell pkg-config --cflags sps)' \
	    'LDLIBS = $$(shell pkg-config --libs sps)' 'all: app bank deep event_loop interpreter' >Makefile
	touch $@
