sps(1) "sps"

# NAME

sps - a sampling profiler that needs no frame pointers

# SYNOPSIS

*sps* _COMMAND_ [OPTION]...

*sps help* [COMMAND]

*sps --version*

# DESCRIPTION

sps shows where a Linux program spends its time. It unwinds stacks while it
records, so they reach their root, the answer is there when the program ends,
and the file is small. Time that it could not see is shown, not hidden. It needs
no root and no rebuilt program.

Results go to standard output, and messages to standard error. Durations are
written like *10us*, *500ms*, *2s*, *1.5m* or *1h*; a bare number means seconds.
Sizes are written like *4096*, *64K* or *8M*.

; @TABLES@

# EXIT STATUS

0 means success, 1 a failure, and 2 wrong usage. *sps diff --fail-above* exits
with 3 for a regression.

A command that launches a program exits with that program's status, which is 128
plus the signal if it was killed. It exits with 126 if the program can't be run,
127 if it is not found, and 125 if sps itself fails.

# ENVIRONMENT

*NO_COLOR*
	turns colour off, unless it is empty

*SPS_PAGER*, *PAGER*
	the command that long text goes through on a terminal; by default *less*, and
	none if it is empty

*BROWSER*
	the commands that *sps view* tries before *xdg-open*, parted by colons

*DEBUGINFOD_URLS*
	the servers that *sps symbolize --debuginfod* asks; nothing else does

*SPS_PUSH_USER*, *SPS_PUSH_PASSWORD*, *SPS_PUSH_TOKEN*, *SPS_PUSH_TENANT*
	who *sps record --push* is to its server; a launched program does not get them

*SSL_CERT_FILE*
	other certificate authorities for *sps record --push*

*XDG_CACHE_HOME*
	the folder to use in place of _~/.cache_

# FILES

_sps.data_
	the profile that commands write and read by default

_sps.data.old_
	the one before it

_sps.data.1_, _sps.data.2_, ...
	dumps, periods, and recordings that found _sps.data_ taken by another

_sps.data.1.part_, ...
	the period under way; it stays if sps is killed

_~/.cache/sps_
	the kernel's symbols and decompressed debug sections; at most 128 MiB, and
	safe to delete

# SEE ALSO

*sps-top*(1), *libsps*(3), *perf*(1), *perf_event_open*(2)

The manual is installed as _share/doc/sps/README.md_, under the same prefix as
sps.
