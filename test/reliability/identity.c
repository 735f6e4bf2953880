/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* A process id is not an address space: fork, exec and the reuse of an id. */

#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "trials.h"

#define SIZE (256 * KIB)
#define HEIR "LBVERBS_TRIAL_HEIR"

/* What a client tells its peer, through a pipe. */
struct offer {
	uint32_t qp_num;
	struct piece memory;
};

/* The peer writes to a client, whose memory then passes to an heir that must stay untouched. */
struct peer {
	struct client client;
	struct ibv_qp *qp;
	struct piece source;
	struct offer offer;
	int up[2];
	int down[2];
};

static void
child_goes_on(struct client *inherited, struct pair pair, const struct ibv_mr *mr)
{
	struct ibv_send_wr wr = {.opcode = IBV_WR_RDMA_WRITE};
	struct ibv_send_wr *bad;
	struct ibv_pd *pd;
	struct client own;

	REQUIRE(is_filled(piece_of(mr, 0, SIZE), 1));
	memset(mr->addr, 0, mr->length);
	REQUIRE(ibv_post_send(pair.requester, &wr, &bad) != 0);
	pd = ibv_alloc_pd(inherited->context);
	REQUIRE(pd != NULL && ibv_dealloc_pd(pd) == 0);
	client_open(&own);
	client_prove(&own);
	REQUIRE(is_zero(mr->addr, mr->length));
	/* As an exit handler would; it must not reach the parent's QPs. */
	ibv_destroy_qp(pair.requester);
	ibv_destroy_qp(pair.responder);
	_exit(EXIT_SUCCESS);
}

void
trial_fork_and_go_on(char **args __rte_unused)
{
	struct piece from, to;
	struct ibv_mr *mr;
	struct pair pair;
	struct client client;
	pid_t child;

	client_open(&client);
	mr = client_buffer(&client, 2 * SIZE);
	pair = client_pair(&client, IBV_QPT_RC);
	from = piece_of(mr, 0, SIZE);
	to = piece_of(mr, SIZE, SIZE);
	fill(from, 1);
	for (int i = 0; i < QUEUE_DEPTH; i++)
		post(pair.requester, IBV_WR_RDMA_WRITE, from, to);
	child = fork();
	if (child == 0)
		child_goes_on(&client, pair, mr);
	for (int i = 0; i < QUEUE_DEPTH; i++)
		REQUIRE_STATUS(client_next(&client).status, IBV_WC_SUCCESS);
	REQUIRE(is_filled(to, 1));
	client_transfer(&client, pair, IBV_WR_SEND, from, to);
	reap(child);
	client_transfer(&client, pair, IBV_WR_RDMA_READ, from, to);
}

static void *
outlive_main_thread(void *main_thread)
{
	struct client client;

	client_open(&client);
	REQUIRE(pthread_cancel(*(pthread_t *)main_thread) == 0);
	REQUIRE(pthread_join(*(pthread_t *)main_thread, NULL) == 0);
	client_prove(&client);
	client_close(&client);
	trial_prove(NULL);
	exit(EXIT_SUCCESS);
}

/* The process id is the main thread's, and names no address space once that has ended. */
void
trial_end_main_thread(char **args __rte_unused)
{
	static pthread_t main_thread;
	pthread_t thread;

	main_thread = pthread_self();
	REQUIRE(pthread_create(&thread, NULL, outlive_main_thread, &main_thread) == 0);
	pause();
}

static void
signal_through(int fd)
{
	REQUIRE(write(fd, "", 1) == 1);
}

static void
await_signal(int fd)
{
	char byte;

	REQUIRE(read(fd, &byte, 1) == 1);
}

static void
peer_open(struct peer *peer)
{
	client_open(&peer->client);
	peer->client.timeout = 10;
	peer->qp = client_create_qp(&peer->client, IBV_QPT_RC);
	peer->source = piece_of(client_buffer(&peer->client, SIZE), 0, SIZE);
	fill(peer->source, 1);
	REQUIRE(pipe(peer->up) == 0 && pipe(peer->down) == 0);
}

/* Fork a client that offers @p memory. Returns in both, once a write has landed there. */
static pid_t
fork_client(struct peer *peer, uint8_t *memory)
{
	uint32_t peer_qp = peer->qp->qp_num;
	pid_t child = fork();
	struct ibv_qp *qp;
	struct client client;

	REQUIRE(child >= 0);
	if (child == 0) {
		client_open(&client);
		qp = client_create_qp(&client, IBV_QPT_RC);
		connect_qp(qp, peer_qp, client.timeout);
		peer->offer.qp_num = qp->qp_num;
		peer->offer.memory = piece_of(client_register(&client, memory, SIZE), 0, SIZE);
		REQUIRE(write(peer->up[1], &peer->offer, sizeof(peer->offer)) > 0);
		await_signal(peer->down[0]);
		REQUIRE(is_filled(peer->offer.memory, 1));
		return 0;
	}
	REQUIRE(read(peer->up[0], &peer->offer, sizeof(peer->offer)) > 0);
	connect_qp(peer->qp, peer->offer.qp_num, peer->client.timeout);
	REQUIRE_STATUS(client_perform(&peer->client, peer->qp, IBV_WR_RDMA_WRITE, peer->source,
				      peer->offer.memory),
		       IBV_WC_SUCCESS);
	signal_through(peer->down[1]);
	return child;
}

static __rte_noreturn void
stay_untouched(const uint8_t *memory, int up, int down)
{
	signal_through(up);
	await_signal(down);
	REQUIRE(is_zero(memory, SIZE));
	_exit(EXIT_SUCCESS);
}

static void
peer_finish(struct peer *peer, pid_t heir)
{
	enum ibv_wc_status status = client_next(&peer->client).status;

	/* Under --map-memory the write may land in the old pages, as it would on a NIC. */
	if (status != IBV_WC_SUCCESS || getenv("LBVERBS_MAP_MEMORY") == NULL)
		REQUIRE_STATUS(status, IBV_WC_RETRY_EXC_ERR);
	signal_through(peer->down[1]);
	reap(heir);
	peer->client.timeout = USUAL_TIMEOUT;
	client_prove(&peer->client);
}

/* The address is one that no program uses by itself. */
static uint8_t *
map_at_known_address(void)
{
	void *addr = (void *)(UINT64_C(0x23) << 32);

	REQUIRE(mmap(addr, SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == addr);
	return addr;
}

/* With the socket still open, nothing tells the device of the exec. */
void
trial_exec_and_stay(char **args __rte_unused)
{
	uint8_t *memory = map_at_known_address();
	struct peer peer;
	pid_t child;

	if (getenv(HEIR) != NULL)
		stay_untouched(memory, STDOUT_FILENO, STDIN_FILENO);
	peer_open(&peer);
	child = fork_client(&peer, memory);
	if (child == 0) {
		REQUIRE(fcntl(device_socket(), F_SETFD, 0) == 0 && setenv(HEIR, "1", 1) == 0);
		REQUIRE(dup2(peer.up[1], STDOUT_FILENO) >= 0 &&
			dup2(peer.down[0], STDIN_FILENO) >= 0);
		REQUIRE(execl("/proc/self/exe", "trial", "exec_and_stay", NULL) == 0);
	}
	await_signal(peer.up[0]);
	post(peer.qp, IBV_WR_RDMA_WRITE, peer.source, peer.offer.memory);
	peer_finish(&peer, child);
}

/* Needs a pid namespace of its own, with the device in it. The device sleeps through the change. */
void
trial_reuse_pid(char **args __rte_unused)
{
	uint8_t *memory = map_at_known_address();
	struct clone_args same_pid = {.exit_signal = SIGCHLD, .set_tid_size = 1};
	struct ucred device;
	socklen_t size = sizeof(device);
	struct peer peer;
	pid_t child, heir;

	peer_open(&peer);
	REQUIRE(getsockopt(device_socket(), SOL_SOCKET, SO_PEERCRED, &device, &size) == 0);
	REQUIRE(device.pid > 0);
	child = fork_client(&peer, memory);
	if (child == 0) {
		REQUIRE(kill(device.pid, SIGSTOP) == 0);
		_exit(EXIT_SUCCESS);
	}
	reap(child);
	same_pid.set_tid = (uintptr_t)&child;
	heir = (pid_t)syscall(SYS_clone3, &same_pid, sizeof(same_pid));
	if (heir == 0)
		stay_untouched(memory, peer.up[1], peer.down[0]);
	REQUIRE(heir == child);
	await_signal(peer.up[0]);
	post(peer.qp, IBV_WR_RDMA_WRITE, peer.source, peer.offer.memory);
	REQUIRE(kill(device.pid, SIGCONT) == 0);
	peer_finish(&peer, heir);
}
