libsps(3) "sps"

# NAME

libsps - labels, markers and self-profiling for the profiler sps

# SYNOPSIS

```
#include <sps.h>

SPS_LABEL(name);
SPS_LABEL_TEXT(name, text);

SPS_SPAN(name);
SPS_SPAN_TEXT(name, detail);
void sps_span_begin(struct sps_span *span, const char *name,
                    const char *detail);
void sps_span_end(struct sps_span *span);
void sps_mark(const char *name, const char *detail);

void sps_pause(void);
void sps_resume(void);

int sps_start(const struct sps_options *options);
int sps_stop(void);
int sps_save(const char *path);
int sps_each_stack(void (*visit)(const char *folded, uint64_t count,
                                 void *data), void *data);
int sps_sample_until(unsigned hz, uint64_t samples,
                     void (*work)(void *data), void *data);
unsigned sps_features(void);
const char *sps_version(void);
```

Build as C11 or C++, with *pkg-config --cflags --libs sps*. Labels need only the
header. With *SPS_DISABLE* defined, nothing is left of any of it: the arguments
of labels and markers are not evaluated, and functions return 0 and call
nothing.

# LABELS

*SPS_LABEL* puts a frame called _name_ on the stack until its scope ends.
*SPS_LABEL_TEXT* calls it "_name_: _text_". The text may be NULL. It is copied,
and cut to *SPS_LABEL_TEXT_MAX* (127) bytes; a name that is no string literal
counts towards them.

Labels stay right under inlining, recursion, exceptions, *longjmp*(3) and
fibers, and when sps attaches later. Each is a declaration, which no *goto* or
*case* may jump past. Compilers refuse it in the body of a C++ coroutine.

A label declares an array of variable length. So memory that *alloca*(3) or
*strdupa*(3) gives in its scope may end with that scope, not with the function.

# MARKERS

*sps_mark* marks an instant. *SPS_SPAN* and *SPS_SPAN_TEXT* mark the time until
their scope ends. *sps_span_begin* and *sps_span_end* do so for a span that fits
no scope: _span_ has to stay at one address meanwhile, and any thread may end
it. It belongs to the thread that began it.

_detail_ may be NULL. Both texts are copied, and each is cut to
*SPS_MARKER_TEXT_MAX* (255) bytes.

These never wait, keep *errno*, and are safe in signal handlers and after
*fork*(2). With no recorder they do nothing. If a recorder falls behind, the
oldest markers are dropped, and the profile has their count.

*sps report --markers* lists them, and *--marker* _NAME_ *--longer-than*
_DURATION_ keeps the samples inside slow spans.

# PAUSES

The time from *sps_pause* to *sps_resume* is left out of a recording or a trace,
for all of its threads. Pauses don't nest. *sps record --paused* waits for the
first *sps_resume*, and *sps_start* ends a pause for its own result. A recorder
can be 4,096 calls behind; if it misses some, the profile says so.

# SELF-PROFILING

These use a helper, a detached *sps*(1). It never shows in *wait*(2), holds none
of the program's descriptors, and ends with the program. A forked child starts
with no result. Any thread may call them, but no signal handler. They allow the
helper to trace the program, which replaces an earlier *PR_SET_PTRACER*.

*sps_start* drops the last result, and returns once all threads are being
sampled. NULL means the defaults. Otherwise, zero the options first:

_hz_
	samples a second and thread; by default 997. Above 20,000, timer interrupts
	can hang a virtual machine.

_flags_
	*SPS_WALL* for blocked and waiting time too, with counts in microseconds;
	*SPS_NO_INLINE* to read no DWARF

_keep_ns_, _keep_bytes_
	keep only the newest samples: for this long, and within this much memory (by
	default 256 MiB)

*sps_stop* ends the sampling. *sps_save* writes the result as a profile, and
*sps_each_stack* calls _visit_ for each of its distinct stacks, as
"thread;root;...;leaf". While sampling runs, the result is what there is so far.
It has no frames of libsps. An earlier file at _path_ becomes _path_.old; a FIFO,
a device or a link of the user's own is written through.

*sps_sample_until* starts, calls _work_ again and again until there are at least
that many samples, and stops. If _work_ throws or jumps out, sampling stays on:
call *sps_stop*. If _visit_ does, the text of the stacks is leaked.

*sps_features* returns what works for this process:

*SPS_FEATURE_SAMPLING*
	*sps_start* works

*SPS_FEATURE_PERF_EVENTS*
	it uses perf events rather than *ptrace*(2), and so never stops a thread

*SPS_FEATURE_KERNEL_STACKS*
	time in the kernel has the kernel's frames

*SPS_FEATURE_MARKERS*
	markers and pauses can reach a recorder

# RETURN VALUE

Functions that return an *int* give 0 or a negative errno. That may be the error
of a system call, or:

*-EALREADY*
	a start while sampling runs

*-EINVAL*
	a stop while it does not; a NULL path or function; an unknown flag; a rate
	above the kernel's limit

*-EBUSY*
	another recording is writing _path_

*-ENODATA*
	there is no result yet

*-ENOENT*
	*sps* was not found; see *SPS_HELPER*

*-EPERM*
	both perf events and ptrace are refused, or the program is set-user-ID; see
	*sps-doctor*(1)

*-ECONNRESET*, *-ECONNREFUSED*
	the helper has died; the next start makes another

*-ETIMEDOUT*
	_work_ gave no sample for ten seconds, or the helper no answer for a minute

# ENVIRONMENT

*SPS_PROFILE*
	a folder. A program that links or preloads libsps then runs the flight
	recorder from its start. Each process of its family gets
	_profile_PID.sps_ there on SIGUSR2, at exit, and when it crashes. Handlers
	of the program's own are left alone.

*SPS_PROFILE_KEEP*
	how much to keep, such as *30s* (the default) or *64M*

*SPS_PROFILE_HZ*
	samples a second and thread; by default 997

*SPS_PROFILE_WALL*
	*1* for blocked and waiting time too

*SPS_PROFILE_SIGNAL*
	the signal for a dump: *USR1*, *USR2*, *HUP*, *QUIT*, *URG*, *PROF*, *PWR*,
	*WINCH*, *RTMIN+N* or *none*

*SPS_HELPER*
	the path of *sps*. By default it is looked for beside the library, where it
	was installed, and in *PATH*.

# SEE ALSO

*sps*(1), *sps-record*(1), *sps-report*(1)

The guide is installed as _share/doc/sps/docs/libsps.md_, and two programs are
in _share/doc/sps/examples_.
