/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/*
 * rails FROM TO: a stream between two devices, named by index, in which every byte is checked.
 * It runs until its input ends or a request fails. Then it prints the status, and from there on
 * each event of the two ports, until its input ends.
 */

#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <support/client.h>

#define LONGEST (256 * 1024)

struct rail {
	struct client client;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
};

/* A forked child gets a context of its own, which must be on the same device. */
static void
check_child(struct ibv_context *context)
{
	const union ibv_gid gid = own_address(context).grh.dgid;
	pid_t child = fork();
	int status;

	if (child == 0) {
		const struct ibv_ah_attr own = own_address(context);

		_exit(memcmp(&own.grh.dgid, &gid, sizeof(gid)) != 0);
	}
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void
open_rail(struct rail *rail, const char *index)
{
	int count;
	struct ibv_device **devices = ibv_get_device_list(&count);
	long chosen = strtol(index, NULL, 10);

	REQUIRE(devices != NULL && chosen < count && devices[count] == NULL);
	client_open_on(&rail->client, ibv_open_device(devices[chosen]));
	ibv_free_device_list(devices);
	check_child(rail->client.context);
	rail->qp = client_create_qp(&rail->client, IBV_QPT_RC);
	rail->mr = client_buffer(&rail->client, LONGEST);
}

static void
connect_rail(const struct rail *rail, const struct rail *peer)
{
	move_to_rts(ibv_modify_qp, rail->qp,
		    usual_qp_attr(own_address(peer->client.context).grh.dgid, peer->qp->qp_num));
}

static enum ibv_wc_status
transfer(struct rail *from, struct rail *to, enum ibv_wr_opcode opcode)
{
	const uint32_t length = 1 + random_below(LONGEST);
	const struct piece local = piece_of(from->mr, 0, length);
	const struct piece remote = piece_of(to->mr, 0, length);
	const uint64_t seed = random_bits();
	enum ibv_wc_status status;

	fill(opcode == IBV_WR_RDMA_READ ? remote : local, seed);
	if (opcode == IBV_WR_SEND)
		post_receive(to->qp, remote);
	status = client_perform(&from->client, from->qp, opcode, local, remote);
	if (status != IBV_WC_SUCCESS)
		return status;
	if (opcode == IBV_WR_SEND)
		REQUIRE(client_next(&to->client).byte_len == length);
	REQUIRE(is_filled(local, seed) && is_filled(remote, seed));
	return status;
}

static void
print_event(struct ibv_context *context)
{
	struct ibv_async_event event;

	REQUIRE(ibv_get_async_event(context, &event) == 0);
	printf("%s: %s\n", ibv_get_device_name(context->device),
	       ibv_event_type_str(event.event_type));
	ibv_ack_async_event(&event);
}

static void
print_events(struct rail rails[2])
{
	struct pollfd fds[] = {{rails[0].client.context->async_fd, POLLIN},
			       {rails[1].client.context->async_fd, POLLIN},
			       {STDIN_FILENO, POLLIN}};

	do {
		REQUIRE(poll(fds, 3, -1) > 0);
		for (int i = 0; i < 2; i++)
			if (fds[i].revents != 0)
				print_event(rails[i].client.context);
	} while ((fds[0].revents | fds[1].revents) != 0);
}

int
main(int argc, char **argv)
{
	static const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						     IBV_WR_SEND};
	struct pollfd input = {STDIN_FILENO, POLLIN};
	unsigned long messages = 0;
	enum ibv_wc_status status;
	struct rail rails[2];

	REQUIRE(argc == 3);
	setvbuf(stdout, NULL, _IOLBF, 0);
	seed_random(1);
	open_rail(&rails[0], argv[1]);
	open_rail(&rails[1], argv[2]);
	connect_rail(&rails[0], &rails[1]);
	connect_rail(&rails[1], &rails[0]);
	do {
		status = transfer(&rails[0], &rails[1], opcodes[messages % 3]);
		messages += status == IBV_WC_SUCCESS;
	} while (status == IBV_WC_SUCCESS && (messages < 3 || poll(&input, 1, 1) == 0));
	printf("%lu messages, then: %s\n", messages, ibv_wc_status_str(status));
	print_events(rails);
	return EXIT_SUCCESS;
}
