/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Many objects, many clients and long messages. */

#include "trials.h"

#define REGION 64

/* Two QPs, each with a CQ of its own, that have carried a message. */
static void
add_qp_pair(struct client *client, const struct ibv_mr *mr)
{
	struct client ends[2] = {*client, *client};
	struct ibv_qp *qps[2];
	uint64_t seed = random_bits();

	for (int i = 0; i < 2; i++) {
		ends[i].cq =
			ibv_create_cq(client->context, 2 * QUEUE_DEPTH, NULL, client->channel, 0);
		REQUIRE(ends[i].cq != NULL);
		qps[i] = client_create_qp(&ends[i], IBV_QPT_RC);
	}
	for (int i = 0; i < 2; i++)
		connect_qp(qps[i], qps[1 - i]->qp_num, client->timeout);
	fill(piece_of(mr, 0, REGION), seed);
	post_receive(qps[1], piece_of(mr, REGION, REGION));
	post(qps[0], IBV_WR_SEND, piece_of(mr, 0, REGION), piece_of(mr, 0, 0));
	for (int i = 0; i < 2; i++)
		REQUIRE_STATUS(client_next(&ends[i]).status, IBV_WC_SUCCESS);
	REQUIRE(is_filled(piece_of(mr, REGION, REGION), seed));
}

/* Regions are as long as a page, so that --map-memory has to keep to its budget. */
static void
add_regions(struct client *client, const struct ibv_mr *source, size_t count)
{
	struct pair pair = client_pair(client, IBV_QPT_RC);
	size_t page = getpagesize();
	uint8_t *pages = map_anonymous(2 * count * page, MAP_PRIVATE);

	for (size_t i = 0; i < count; i++) {
		struct ibv_mr *mr = client_register(client, pages + 2 * i * page, page);

		client_transfer(client, pair, IBV_WR_RDMA_WRITE, piece_of(source, 0, REGION),
				piece_of(mr, 0, REGION));
	}
	pair_destroy(pair);
}

/* The test measures the device at each pause. Closing the context frees everything. */
void
trial_grow(char **args)
{
	size_t step = number(args[1]);
	struct ibv_mr *mr;
	struct client client;
	char word[32];

	REQUIRE(step > 0);
	client_open(&client);
	mr = client_buffer(&client, KIB);
	client_prove(&client);
	await_test("step 0.");
	for (unsigned long done = 1; done <= number(args[2]); done++) {
		uint64_t start = clock_ns(CLOCK_MONOTONIC);

		if (strcmp(args[0], "mr") == 0) {
			add_regions(&client, mr, step);
		} else {
			for (size_t i = 0; i < step; i += 2)
				add_qp_pair(&client, mr);
		}
		snprintf(word, sizeof(word), "ns_each_in_step_%lu", done);
		report(word, (clock_ns(CLOCK_MONOTONIC) - start) / step);
		snprintf(word, sizeof(word), "step %lu.", done);
		await_test(word);
	}
	REQUIRE(ibv_close_device(client.context) == 0);
}

static void *
create_object(struct client *client, const char *kind)
{
	static uint8_t byte;
	struct ibv_qp_init_attr qp = qp_attributes(client->cq, IBV_QPT_RC);
	struct ibv_srq_init_attr srq = {.attr = {.max_wr = 1, .max_sge = 1}};
	struct ibv_ah_attr address = own_address(client->context);

	if (strcmp(kind, "pd") == 0)
		return ibv_alloc_pd(client->context);
	if (strcmp(kind, "cq") == 0)
		return ibv_create_cq(client->context, 1, NULL, NULL, 0);
	if (strcmp(kind, "qp") == 0)
		return ibv_create_qp(client->pd, &qp);
	if (strcmp(kind, "srq") == 0)
		return ibv_create_srq(client->pd, &srq);
	if (strcmp(kind, "ah") == 0)
		return ibv_create_ah(client->pd, &address);
	return ibv_reg_mr(client->pd, &byte, sizeof(byte), 0);
}

void
trial_exhaust(char **args)
{
	struct ibv_device_attr limits;
	uint64_t created = 0;
	struct client client;

	client_open(&client);
	REQUIRE(ibv_query_device(client.context, &limits) == 0);
	report("max_pd", limits.max_pd);
	report("max_cq", limits.max_cq);
	report("max_qp", limits.max_qp);
	report("max_srq", limits.max_srq);
	report("max_ah", limits.max_ah);
	report("max_mr", limits.max_mr);
	while (create_object(&client, args[0]) != NULL)
		created++;
	report("errno", errno);
	report("created", created);
	await_test("exhausted");
	REQUIRE(ibv_close_device(client.context) == 0);
	trial_prove(NULL);
}

/* A client stays until the pipe closes, and then shows that it still works. */
static void
join_crowd(int arrivals, int release)
{
	struct client client;
	char byte;

	client_open(&client);
	client_prove(&client);
	REQUIRE(write(arrivals, "", 1) == 1 && close(arrivals) == 0);
	REQUIRE(read(release, &byte, 1) == 0);
	client_prove(&client);
	_exit(EXIT_SUCCESS);
}

void
trial_crowd(char **args)
{
	size_t count = number(args[0]);
	pid_t *clients = calloc(count, sizeof(*clients));
	int arrivals[2], release[2];
	char byte;

	REQUIRE(clients != NULL && pipe(arrivals) == 0 && pipe(release) == 0);
	for (size_t i = 0; i < count; i++) {
		clients[i] = fork();
		if (clients[i] == 0) {
			close(release[1]);
			join_crowd(arrivals[1], release[0]);
		}
	}
	close(arrivals[1]);
	for (size_t i = 0; i < count; i++)
		REQUIRE(read(arrivals[0], &byte, 1) == 1);
	await_test("crowded");
	close(release[1]);
	for (size_t i = 0; i < count; i++)
		reap(clients[i]);
	free(clients);
}

struct pings {
	struct client client;
	struct pair pair;
	struct ibv_mr *mr;
	uint64_t fewest; /* Beside one long message. */
	uint64_t slowest_ns;
};

static void
ping_until_completion(struct pings *pings, struct ibv_cq *cq)
{
	uint64_t count = 0;
	struct ibv_wc wc;

	for (; ibv_poll_cq(cq, 1, &wc) == 0; count++) {
		uint64_t start = clock_ns(CLOCK_MONOTONIC);
		uint64_t took;

		client_transfer(&pings->client, pings->pair, IBV_WR_RDMA_WRITE,
				piece_of(pings->mr, 0, REGION),
				piece_of(pings->mr, REGION, REGION));
		took = clock_ns(CLOCK_MONOTONIC) - start;
		pings->slowest_ns = RTE_MAX(pings->slowest_ns, took);
	}
	REQUIRE_STATUS(wc.status, IBV_WC_SUCCESS);
	pings->fewest = RTE_MIN(pings->fewest, count);
}

void
trial_long_message(char **args)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						     IBV_WR_SEND};
	struct pings pings = {.fewest = UINT64_MAX};
	size_t size = number(args[0]) * MIB;
	uint64_t quickest_ns = UINT64_MAX;
	struct piece local, remote;
	struct pair pair;
	struct client client;

	client_open(&pings.client);
	pings.pair = client_pair(&pings.client, IBV_QPT_RC);
	pings.mr = client_buffer(&pings.client, KIB);
	client_open(&client);
	pair = client_pair(&client, IBV_QPT_RC);
	local = piece_of(client_buffer(&client, size), 0, size);
	remote = piece_of(client_buffer(&client, size), 0, size);
	post_receive(pair.responder, remote);
	for (size_t i = 0; i < RTE_DIM(opcodes); i++) {
		uint64_t start, took;

		fill(opcodes[i] == IBV_WR_RDMA_READ ? remote : local, i);
		start = clock_ns(CLOCK_MONOTONIC);
		post(pair.requester, opcodes[i], local, remote);
		ping_until_completion(&pings, client.cq);
		took = clock_ns(CLOCK_MONOTONIC) - start;
		quickest_ns = RTE_MIN(quickest_ns, took);
		REQUIRE(is_filled(local, i) && is_filled(remote, i));
	}
	REQUIRE_STATUS(client_next(&client).status, IBV_WC_SUCCESS);
	report("fewest_pings", pings.fewest);
	report("slowest_ping_us", pings.slowest_ns / 1000);
	report("quickest_message_us", quickest_ns / 1000);
}
