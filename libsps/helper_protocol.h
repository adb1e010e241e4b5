// What libsps and its helper, a detached `sps`, say to each other.
//
// The helper greets the program once, on a descriptor that it was started with. From then on each
// request has a connection of its own. So the program keeps no descriptor that it could close by
// mistake, and a signal handler or a forked child can ask as well as anyone.
//
// Programs keep the libsps that they were built with, so this can only grow: by kinds of requests,
// and by fields in the reserved room, where 0 means what it meant before.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/** `sps --libsps-helper self|flight PID` */
#define HELPER_OPTION "--libsps-helper"
#define HELPER_SELF "self"
#define HELPER_FLIGHT "flight"
#define HELPER_GREETING_FD 3

struct helper_address {
    int32_t pid;
    /** In the abstract namespace of Unix sockets. */
    char name[60];
};

enum helper_request_kind {
    // For a program that profiles itself.
    HELPER_START,
    HELPER_STOP,
    HELPER_COUNT,    // the value is the number of samples
    HELPER_PROFILE,  // the bytes are those of a profile's file
    HELPER_FOLDED,   // the bytes are folded stacks
    HELPER_FEATURES, // the value is that of sps_features()
    HELPER_QUIT,
    // For SPS_PROFILE.
    HELPER_BEGIN,
    HELPER_JOIN, // fails unless the process is being recorded
    HELPER_DUMP, // nobody waits for the reply
    HELPER_EXIT,
};

struct helper_request {
    uint32_t kind;
    /** For HELPER_EXIT: that of the crash, or 0. */
    uint32_t signal;
    // For HELPER_START, as in struct sps_options.
    uint32_t hz;
    uint32_t flags;
    uint64_t keep_ns;
    uint64_t keep_bytes;
    uint64_t reserved[12];
};

struct helper_reply {
    /** An errno, or 0. The bytes of a failure, or of HELPER_BEGIN, are lines for the user. */
    int32_t error;
    uint32_t reserved;
    uint64_t value;
    /** This many bytes follow. */
    uint64_t size;
};

static inline socklen_t helper_socket_address(const struct helper_address *address,
                                              struct sockaddr_un *ret)
{
    *ret = (struct sockaddr_un){ AF_UNIX, "" };
    size_t length = strnlen(address->name, sizeof address->name);
    memcpy(ret->sun_path + 1, address->name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}
