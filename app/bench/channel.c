/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_string_fns.h>

#include "channel.h"
#include "log.h"
#include "loop.h"
#include "text.h"

/* An attempt is short because it holds up signals. */
#define CONNECT_ATTEMPT_S 2
#define CONNECT_PATIENCE_S 10
#define CONNECT_PAUSE_MS 100
#define PATIENCE_S 30
#define MAX_MESSAGE_BYTES (4 * MIB)

const char *
channel_object_to_address(const char *address)
{
	const char *colon = strrchr(address, ':');
	uint64_t port;

	if (colon == NULL || colon == address || strlen(address) >= NI_MAXHOST ||
	    lbv_value_number(colon + 1, &port) < 0 || port == 0 || port > UINT16_MAX)
		return "give HOST:PORT, such as 10.0.0.2:18600";
	return NULL;
}

static struct addrinfo *
resolve(const char *address)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	size_t colon = strrchr(address, ':') - address;
	size_t brackets = address[0] == '[' && address[colon - 1] == ']';
	char host[NI_MAXHOST];
	struct addrinfo *found;
	int ret;

	strlcpy(host, address + brackets, colon - 2 * brackets + 1);
	ret = getaddrinfo(host, &address[colon + 1], &hints, &found);
	if (ret != 0) {
		log_line("cannot find %s: %s", address, gai_strerror(ret));
		return NULL;
	}
	return found;
}

static void
set_socket_options(int fd, time_t timeout_s)
{
	const struct timeval patience = {.tv_sec = timeout_s};
	const int on = 1;

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

/* Returns a connected or a listening socket, or a negative errno. */
static int
open_socket(const struct addrinfo *address, bool listening)
{
	int error = EADDRNOTAVAIL;

	for (; address != NULL; address = address->ai_next) {
		int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (fd < 0) {
			error = errno;
			continue;
		}
		set_socket_options(fd, listening ? PATIENCE_S : CONNECT_ATTEMPT_S);
		if (listening ? bind(fd, address->ai_addr, address->ai_addrlen) == 0 &&
					listen(fd, 1) == 0
			      : connect(fd, address->ai_addr, address->ai_addrlen) == 0)
			return fd;
		error = errno == EINPROGRESS ? ETIMEDOUT : errno;
		close(fd);
	}
	return -error;
}

int
channel_connect(struct channel *channel, const char *address)
{
	uint64_t deadline = rte_rdtsc() + CONNECT_PATIENCE_S * rte_get_tsc_hz();
	struct addrinfo *found = resolve(address);
	int fd;

	if (found == NULL)
		return -EIO;
	do
		fd = open_socket(found, false);
	while ((fd == -ECONNREFUSED || fd == -ETIMEDOUT) && rte_rdtsc() < deadline &&
	       loop_wait_for(LOOP_NO_FD, CONNECT_PAUSE_MS) != -EINTR);
	freeaddrinfo(found);
	if (fd < 0)
		return log_error(EIO, "cannot reach %s: %s; run " APP_NAME " with --respond there",
				 address, strerror(-fd));
	set_socket_options(fd, PATIENCE_S);
	*channel = (struct channel){fd, address};
	return 0;
}

int
channel_accept(struct channel *channel, const char *address)
{
	struct addrinfo *found = resolve(address);
	int listener, ret;

	if (found == NULL)
		return -EIO;
	listener = open_socket(found, true);
	freeaddrinfo(found);
	if (listener < 0)
		return log_error(EIO, "cannot listen on %s: %s; give a free port of this host",
				 address, strerror(-listener));
	log_line("waiting for a peer on %s", address);
	ret = loop_wait_for(listener, LOOP_FOREVER);
	if (ret == 0) {
		*channel = (struct channel){accept4(listener, NULL, NULL, SOCK_CLOEXEC), address};
		if (channel->fd < 0)
			ret = log_error(EIO, "cannot accept the peer: %s", strerror(errno));
	}
	close(listener);
	return ret;
}

void
channel_close(struct channel *channel)
{
	close(channel->fd);
}

static int
lost(struct channel *channel)
{
	if (channel->is_lost)
		return -EPIPE;
	channel->is_lost = true;
	return log_error(EPIPE, "lost the peer on %s; its own output may say why",
			 channel->address);
}

int
channel_send(struct channel *channel, json_t *message)
{
	char *text = json_dumps(message, JSON_COMPACT);
	ssize_t length = text != NULL ? (ssize_t)strlen(text) : 0;
	uint32_t header = htonl(length);
	bool sent = send(channel->fd, &header, sizeof(header), MSG_MORE) == sizeof(header) &&
		    send(channel->fd, text, length, 0) == length;

	free(text);
	json_decref(message);
	return sent ? 0 : lost(channel);
}

bool
channel_is_readable(const struct channel *channel)
{
	return poll(&(struct pollfd){.fd = channel->fd, .events = POLLIN}, 1, 0) > 0;
}

json_t *
channel_receive(struct channel *channel)
{
	json_t *message = NULL;
	uint32_t length;
	char *text;

	/* After a signal the answer is still wanted, for the results so far. */
	if (loop_wait_for(channel->fd, PATIENCE_S * MS_PER_S) == -ETIMEDOUT ||
	    recv(channel->fd, &length, sizeof(length), MSG_WAITALL) != sizeof(length)) {
		lost(channel);
		return NULL;
	}
	length = ntohl(length);
	text = length <= MAX_MESSAGE_BYTES ? malloc(length + 1) : NULL;
	if (text != NULL && recv(channel->fd, text, length, MSG_WAITALL) == length)
		message = json_loadb(text, length, 0, NULL);
	free(text);
	if (message == NULL)
		log_line("the peer on %s is not " APP_NAME "; check the address", channel->address);
	return message;
}
