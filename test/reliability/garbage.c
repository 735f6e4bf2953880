/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Clients whose bugs damage what they share with the device, or what they tell it. */

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <abi/protocol.h>

#include "trials.h"

#define LINE_WORDS 16
#define TARGETS_MAX 65536
#define MESSAGES_PER_CLIENT 200

/* Cache lines of shared memory. Those in use are told apart, since there are few of them. */
struct targets {
	uint32_t *lines[2][TARGETS_MAX];
	size_t count[2];
};

/* Those of one client. A forked offender inherits them. */
static uint32_t handles[5];

static void
note_handles(const struct client *client, struct pair pair, const struct ibv_mr *mr)
{
	handles[0] = client->pd->handle;
	handles[1] = client->cq->handle;
	handles[2] = pair.requester->handle;
	handles[3] = pair.responder->handle;
	handles[4] = mr->handle;
}

/* Values near a limit, or near the right one, find more than noise does. */
static uint32_t
garbage(uint32_t old)
{
	switch (random_below(6)) {
	case 0:
		return old ^ 1U << random_below(32);
	case 1:
		return old + random_below(9) - 4;
	case 2:
		return handles[random_below(RTE_DIM(handles))];
	case 3:
		return UINT32_MAX >> random_below(32);
	case 4:
		return 0;
	default:
		return random_bits();
	}
}

static void
add_targets(struct targets *targets, uint8_t *start, const uint8_t *end)
{
	const size_t page = getpagesize();

	for (; start < end; start += page) {
		unsigned char resident = 0;

		mincore(start, page, &resident);
		for (size_t at = 0; resident != 0 && at < page;
		     at += LINE_WORDS * sizeof(uint32_t)) {
			bool used = !is_zero(start + at, LINE_WORDS * sizeof(uint32_t));

			if (targets->count[used] < TARGETS_MAX)
				targets->lines[used][targets->count[used]++] = (void *)(start + at);
		}
	}
}

/* The only shared, writable mappings of the process are the library's. */
static void
find_targets(struct targets *targets)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512], mode[5];
	void *start, *end;

	REQUIRE(maps != NULL);
	while (fgets(line, sizeof(line), maps) != NULL) {
		if (sscanf(line, "%p-%p %4s", &start, &end, mode) == 3 && strcmp(mode, "rw-s") == 0)
			add_targets(targets, start, end);
	}
	fclose(maps);
	REQUIRE(targets->count[false] > 0 && targets->count[true] > 0);
}

static void
damage(const struct targets *targets)
{
	bool used = random_below(4) != 0;
	uint32_t *line = targets->lines[used][random_below(targets->count[used])];
	uint32_t *word = &line[random_below(LINE_WORDS)];

	*word = garbage(*word);
}

/* The first send finds no receive, so all the requests stay in their ring. */
static void
queue_up(struct pair pair, const struct ibv_mr *mr)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						     IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD};

	for (size_t i = 0; i < QUEUE_DEPTH / 4; i++)
		post(pair.requester, opcodes[i % RTE_DIM(opcodes)], piece_of(mr, 0, 8),
		     piece_of(mr, KIB, 8));
}

static void
scribble(void)
{
	static struct targets targets;
	struct pair pairs[4];
	struct ibv_mr *mr;
	struct ibv_wc wc;
	struct client client;

	client_open(&client);
	mr = client_buffer(&client, 64 * KIB);
	for (size_t i = 0; i < RTE_DIM(pairs); i++) {
		pairs[i] = client_pair(&client, IBV_QPT_RC);
		queue_up(pairs[i], mr);
	}
	find_targets(&targets);
	if (random_below(8) == 0) {
		for (size_t i = 0; i < targets.count[false]; i++)
			memset(targets.lines[false][i], 0xff, LINE_WORDS * sizeof(uint32_t));
	}
	for (size_t round = 0; round < QUEUE_DEPTH / 2; round++) {
		for (uint64_t count = random_below(16); count > 0; count--)
			damage(&targets);
		post_receive(pairs[round % RTE_DIM(pairs)].responder, piece_of(mr, 2 * KIB, KIB));
	}
	for (int i = 0; i < 4 * QUEUE_DEPTH && client_wait(&client, 5, &wc); i++)
		;
}

/* Gives false once the device has closed the connection. */
static bool
exchange(int fd, const struct lbv_request *request, size_t size, struct lbv_reply *reply)
{
	struct pollfd socket = {.fd = fd, .events = POLLIN};

	if (send(fd, request, size, MSG_NOSIGNAL) < 0)
		return false;
	if (request->head.code == LBV_REQ_NOTE)
		return true;
	REQUIRE(poll(&socket, 1, 60000) == 1);
	return recv(fd, reply, sizeof(*reply), 0) > 0;
}

static void
babble(void)
{
	union {
		struct lbv_request request;
		uint32_t words[LBV_MESSAGE_MAX_SIZE];
	} message;
	struct lbv_reply reply;
	struct ibv_mr *mr;
	struct pair pair;
	struct client client;
	size_t size;

	client_open(&client);
	pair = client_pair(&client, IBV_QPT_RC);
	mr = client_buffer(&client, 64 * KIB);
	queue_up(pair, mr);
	note_handles(&client, pair, mr);
	for (int i = 0; i < MESSAGES_PER_CLIENT; i++) {
		uint64_t sparseness = 1 + random_below(8);

		for (size_t word = 0; word < RTE_DIM(message.words); word++)
			message.words[word] = random_below(sparseness) == 0 ? garbage(0) : 0;
		size = 1 + random_below(sizeof(message));
		if (random_below(MESSAGES_PER_CLIENT) != 0) {
			size = sizeof(message.request);
			message.request.head.version = LBV_PROTOCOL_VERSION;
			message.request.head.code =
				LBV_REQ_NOTE + random_below(LBV_REQ_COUNT - LBV_REQ_NOTE);
			message.request.handle = handles[random_below(RTE_DIM(handles))];
		}
		if (!exchange(device_socket(), &message.request, size, &reply))
			return;
	}
}

/* Gives how many offenders had a call fail. None may crash or hang. */
static uint64_t
run_offenders(void (*offend)(void), unsigned long count)
{
	uint64_t failed = 0;

	while (count-- > 0) {
		uint64_t seed = random_bits();
		pid_t child = fork();
		int status;

		if (child == 0) {
			alarm(60);
			seed_random(seed);
			offend();
			_exit(EXIT_SUCCESS);
		}
		REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
		REQUIRE(WIFEXITED(status));
		failed += status != 0;
	}
	return failed;
}

void
trial_scribble(char **args)
{
	report("refused", run_offenders(scribble, number(args[0])));
}

void
trial_babble(char **args)
{
	REQUIRE(run_offenders(babble, number(args[0])) == 0);
}

static void
destroy_every_handle(void)
{
	struct lbv_request request = {.head = {LBV_PROTOCOL_VERSION, LBV_REQ_DESTROY}};
	struct lbv_reply reply;

	REQUIRE(open_context() != NULL);
	for (size_t i = 0; i < RTE_DIM(handles); i++) {
		request.handle = handles[i];
		REQUIRE(exchange(device_socket(), &request, sizeof(request), &reply));
		REQUIRE(reply.head.status < 0);
	}
}

static enum ibv_wc_status
write_on_new_pair(struct client *client, struct piece local, struct piece remote)
{
	struct pair pair = client_pair(client, IBV_QPT_RC);
	enum ibv_wc_status status =
		client_perform(client, pair.requester, IBV_WR_RDMA_WRITE, local, remote);

	pair_destroy(pair);
	return status;
}

void
trial_foreign_handles(char **args __rte_unused)
{
	struct ibv_qp_init_attr attr;
	struct piece own, foreign;
	struct client thief, owner;
	struct ibv_mr *mr;
	struct pair pair;

	client_open(&owner);
	pair = client_pair(&owner, IBV_QPT_RC);
	mr = client_buffer(&owner, 2 * KIB);
	note_handles(&owner, pair, mr);
	foreign = piece_of(mr, 0, KIB);
	fill(foreign, 1);
	REQUIRE(run_offenders(destroy_every_handle, 1) == 0);

	client_open(&thief);
	own = piece_of(client_buffer(&thief, KIB), 0, KIB);
	REQUIRE_STATUS(write_on_new_pair(&thief, own, foreign), IBV_WC_REM_ACCESS_ERR);
	REQUIRE_STATUS(write_on_new_pair(&thief, foreign, own), IBV_WC_LOC_PROT_ERR);
	attr = qp_attributes(owner.cq, IBV_QPT_RC);
	REQUIRE(ibv_create_qp(thief.pd, &attr) == NULL && errno == EINVAL);
	REQUIRE(ibv_create_cq(thief.context, 1, NULL, owner.channel, 0) == NULL && errno == EINVAL);

	REQUIRE(is_filled(foreign, 1) && is_zero(own.addr, own.length));
	client_transfer(&owner, pair, IBV_WR_SEND, foreign, piece_of(mr, KIB, KIB));
}
