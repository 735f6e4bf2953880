/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "trials.h"

bool
is_zero(const uint8_t *bytes, size_t length)
{
	return length == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0);
}

void
report(const char *name, uint64_t value)
{
	printf("%s=%" PRIu64 "\n", name, value);
}

void
await_test(const char *word)
{
	int c;

	puts(word);
	do
		c = getchar();
	while (c != '\n' && c != EOF);
}

void
reap(pid_t child)
{
	int status;

	REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
	REQUIRE(status == 0);
}

int
device_socket(void)
{
	for (int fd = 63; fd > STDERR_FILENO; fd--) {
		int type = 0;
		socklen_t size = sizeof(type);
		struct ucred peer;
		socklen_t peer_size = sizeof(peer);

		if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
		    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
		    type == SOCK_SEQPACKET && peer.pid != getpid())
			return fd;
	}
	fail_at(__FILE__, __LINE__, "no socket leads to the device");
}

void
use_memory(struct client *client, const char *kind, const struct memory_use *uses, size_t count)
{
	size_t i = 0;

	while (strcmp(uses[i].kind, kind) != 0)
		REQUIRE(++i < count);
	uses[i].use(client);
}
