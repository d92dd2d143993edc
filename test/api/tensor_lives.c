// Naming teams, making tensors and views, and what is refused.
#include <string.h>

#include "tensors.h"

void a_team_is_found_by_its_name_until_it_is_destroyed(void) {
    shmem_team_t backwards = reversed_world();
    shmem_team_t found = SHMEM_TEAM_WORLD;
    char name[SHMEM_MAX_NAME_LEN] = "?";
    int rank = 0;
    EXPECT(shmemx_team_get_name(backwards, name) == 0 && name[0] == '\0');
    shmemx_team_set_name(backwards, "first");
    shmemx_team_set_name(backwards, "tensor \"parallel\"");
    shmemx_team_set_name(SHMEM_TEAM_WORLD, "first");
    EXPECT(shmemx_team_find("first", &found, NULL) == 0 && found == SHMEM_TEAM_WORLD);
    EXPECT(shmemx_team_find("tensor \"parallel\"", &found, &rank) == 0 && found == backwards);
    EXPECT_EQUAL(rank, job.size - 1 - job.me);
    EXPECT(shmemx_team_get_name(backwards, name) == 0 && strcmp(name, "tensor \"parallel\"") == 0);

    char too_long[257] = {0};
    memset(too_long, 'x', 256);
    start_catching();
    shmemx_team_set_name(backwards, "first");
    expect_refusal("another team of this PE is named");
    shmemx_team_set_name(backwards, too_long);
    expect_refusal("256 bytes");
    stop_catching();

    shmem_team_destroy(backwards);
    EXPECT_EQUAL(shmemx_team_find("tensor \"parallel\"", &found, &rank), SHMEMX_ERROR_MISUSE);
    EXPECT(found == SHMEM_TEAM_INVALID && rank == -1 && strstr(shmemx_error_message(), "first"));
}

// Each member sets the last element of the next one's copy.
static void pass_around(const shmemx_tensor_t* tensor) {
    const size_t length = tensor->shape[0];
    const shmemx_tensor_t last = view_of(tensor, AXES(1), AXES(length - 1));
    int32_t number = 100 + tensor->rank;
    const shmemx_tensor_t own = wrap(&number, INT32, 1, AXES(1));
    expect_signals(&last, tensor->ranks - 1, (int64_t[]){0}, 1);
    expect_contents(tensor->data, (int32_t[]){0}, sizeof number);
    shmemx_tensor_barrier(tensor, NULL);
    shmemx_tensor_put_signal(&last, &own, SET, tensor->rank, 1, SET,
                             (tensor->rank + 1) % tensor->ranks, NULL);
    const int before = (tensor->rank + tensor->ranks - 1) % tensor->ranks;
    shmemx_tensor_consume(&last, before, 1, NULL);
    expect_contents(last.data, (int32_t[]){100 + before}, sizeof number);
}

// PE 0 is left out, and the others form teams of the odd and the even.
static void create_in_teams(enum side side) {
    const int kind = side == DEVICE_HEAP ? SHMEMX_MEM_DEVICE : SHMEMX_MEM_HOST;
    shmem_team_t team = SHMEM_TEAM_INVALID;
    for (int first = 1; first <= 2 && first < job.size; first++) {
        shmem_team_t made = split(SHMEM_TEAM_WORLD, first, 2, (job.size - first + 1) / 2);
        if (made != SHMEM_TEAM_INVALID) team = made;
    }
    shmemx_tensor_t tensor;
    const size_t length = job.me % 2 != 0 ? 5000 : 7;
    EXPECT_EQUAL(shmemx_tensor_create(team, kind, INT32, 1, &length, AXES(3), &tensor), 0);
    long* later = (long*)allocate_on(side, sizeof(long));
    EXPECT_EQUAL(tensor.rank, shmem_team_my_pe(team));
    if (team != SHMEM_TEAM_INVALID) {
        pass_around(&tensor);
    } else {
        start_catching();
        shmemx_tensor_signal_all(&tensor, 0, 1, SET, NULL);
        expect_refusal("not in the tensor's team");
        stop_catching();
    }
    shmem_long_p(later, job.me, job.right);
    shmem_team_destroy(team);
    destroy_tensor(&tensor);
    expect_contents(later, (long[]){job.left}, sizeof(long));
    shmem_free(later);
}

void teams_create_different_tensors_in_one_call(void) { on_each_side(create_in_teams); }

static void place_in_memory(enum side side) {
    const int members = (job.size + 1) / 2;
    shmem_team_t team = split(SHMEM_TEAM_WORLD, job.size - 1, -1, members);
    size_t size = 0;
    EXPECT_EQUAL(shmemx_tensor_footprint(members, INT32, 1, AXES(100), AXES(8), &size), 0);
    unsigned char* memory = allocate_on(side, size + 32);
    write_noise(memory, 16, 1);
    write_noise(memory + 16, size, 2);
    write_noise(memory + 16 + size, 16, 3);
    if (team != SHMEM_TEAM_INVALID) {
        shmemx_tensor_t tensor;
        shmemx_tensor_create_at(team, memory + 16, size, INT32, 1, AXES(100), AXES(8), &tensor);
        EXPECT(tensor.data == memory + 16);
        pass_around(&tensor);
        destroy_tensor(&tensor);
        shmem_team_destroy(team);
    }
    expect_noise(memory, 16, 1);
    expect_noise(memory + 16 + size, 16, 3);
    shmem_free(memory);
}

void a_team_alone_places_a_tensor_in_used_memory(void) { on_each_side(place_in_memory); }

static void describe_views(enum side side) {
    const shmemx_tensor_t tensor = create_tensor(side, INT32, 2, AXES(5, 7), AXES(2, 4));
    EXPECT(tensor.rank == job.me && tensor.ranks == job.size && tensor.tile[1] == 4);
    EXPECT(tensor.team == SHMEM_TEAM_WORLD);
    shmemx_tensor_t ragged;
    EXPECT_EQUAL(shmemx_tensor_view(&tensor, AXES(4, 4), AXES(3, 4), AXES(2, 3), &ragged), 0);
    EXPECT(ragged.data == (int32_t*)tensor.data + 25 && ragged.strides[0] == 7);
    const shmemx_tensor_t inner = view_of(&ragged, AXES(3, 2), AXES(1, 2));
    EXPECT_BYTES(inner.offsets, AXES(4, 6), 2 * sizeof(size_t));
    EXPECT_BYTES(inner.valid, AXES(1, 1), 2 * sizeof(size_t));

    // A whole tile of a buffer gives only the valid part, and takes only that.
    int32_t numbers[4][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 9, 9, 9}};
    const shmemx_tensor_t buffer = wrap(numbers, INT32, 2, AXES(4, 4));
    shmemx_tensor_put(&ragged, &buffer, SET, job.right, NULL);
    shmemx_tensor_barrier(&tensor, NULL);
    expect_contents(tensor.data, (int32_t[35]){[25] = 1, 2, 3, [32] = 5, 6, 7},
                    35 * sizeof(int32_t));
    shmemx_tensor_clear_data(&inner, NULL);
    shmemx_tensor_get(&buffer, &ragged, job.me, NULL);
    EXPECT_BYTES(numbers, ((int32_t[16]){1, 2, 3, 4, 5, 6, 0, 8, 9, 9, 9, 9}), sizeof numbers);

    shmemx_tensor_handle_t handle;
    start_catching();
    shmemx_tensor_handle(&ragged, &handle);
    if (side == HOST_HEAP) expect_refusal("SHMEMX_MEM_DEVICE");
    stop_catching();
    EXPECT(side == HOST_HEAP || handle.world.pe == job.me);
    destroy_tensor(&inner);
}

void views_describe_their_part_and_the_ragged_edge(void) { on_each_side(describe_views); }

static void refuse_shapes(const shmemx_tensor_t* tensor) {
    shmemx_tensor_t made;
    size_t size = 0;
    shmemx_tensor_view(tensor, AXES(2, 3), AXES(3, 0), NULL, &made);
    expect_refusal("the shape (2, 3) at the offsets (3, 0) leaves an array with the shape (4, 6)");
    shmemx_tensor_view(tensor, AXES(2, 3), AXES(0, SIZE_MAX), AXES(1, 1), &made);
    expect_refusal("offsets (0, -1) leaves");
    shmemx_tensor_view(tensor, AXES(2, 3), AXES(0, 0), AXES(3, 3), &made);
    expect_refusal("the valid shape must lie within the shape");
    shmemx_tensor_footprint(1, INT32, 9, AXES(1, 1, 1, 1, 1, 1, 1, 1, 1), NULL, &size);
    expect_refusal("ndim is 9");
    shmemx_tensor_footprint(1, INT32, 2, AXES(4, 6), AXES(0, 6), &size);
    expect_refusal("tiles of (0, 6)");
    shmemx_tensor_footprint(1, INT32, 2, AXES(1UL << 32, 1UL << 32), NULL, &size);
    expect_refusal("larger than any memory");
    shmemx_tensor_wrap(&size, SHMEMX_TYPE_UINT64, 1, AXES(1), NULL, &made);
    expect_refusal("cannot be of uint64");
    shmemx_tensor_wrap((char*)&size + 1, INT32, 1, AXES(1), NULL, &made);
    expect_refusal("misaligned");
    shmemx_tensor_put(tensor, &made, SET, job.right, NULL);
    expect_refusal("the source is empty");
}

static void refuse_operations(const shmemx_tensor_t* tensor, const shmemx_tensor_t* flags) {
    int32_t ones[24];
    memset(ones, 1, sizeof ones);
    const shmemx_tensor_t source = wrap(ones, INT32, 2, AXES(4, 6));
    shmemx_tensor_t other = wrap(ones, INT32, 2, AXES(6, 4));
    shmemx_tensor_put(tensor, &other, SET, job.right, NULL);
    expect_refusal("the source has the shape (6, 4), and the view the shape (4, 6)");
    other = wrap(ones, SHMEMX_TYPE_FLOAT, 2, AXES(4, 6));
    shmemx_tensor_put(tensor, &other, SHMEMX_TENSOR_ADD, job.right, NULL);
    expect_refusal("the source is of float and the tensor of int32");
    shmemx_tensor_put(tensor, &source, 2, job.right, NULL);
    expect_refusal("operation 2");
    shmemx_tensor_put(tensor, &source, SET, -1, NULL);
    expect_refusal("rank -1 is out of range; the tensor's team has the ranks 0 to");
    shmemx_tensor_put_signal(tensor, &source, SET, job.size, 1, SET, job.right, NULL);
    expect_refusal("row");
    shmemx_tensor_put(&source, tensor, SET, job.right, NULL);
    expect_refusal("the dest is a local array");
    shmemx_tensor_put(tensor, &source, SET, job.right, &(shmemx_order_t){0});
    expect_refusal("SHMEMX_ORDER_INITIALIZER");
    other = *tensor;
    other.offsets[0] = 1;
    shmemx_tensor_put(&other, &source, SET, job.right, NULL);
    expect_refusal("do not change the members");
    shmemx_tensor_wrap(ones, INT32, 2, AXES(4, 6), (ptrdiff_t[]){0, 1}, &other);
    shmemx_tensor_get(&other, tensor, job.right, NULL);
    expect_refusal("a stride of 0");
    shmemx_tensor_clear_data(flags, NULL);
    expect_refusal("only signals");
    shmemx_tensor_wait_until(flags, 0, 0, 1, NULL);
    expect_refusal("comparison 0");
    shmemx_tensor_consume(flags, 0, -1, NULL);
    expect_refusal("negative");
    shmemx_tensor_signal_fetch(flags, 0, (int64_t[2]){0}, 2);
    expect_refusal("room for 2 values, and the view covers 3 tiles");
}

void what_does_not_fit_is_refused_and_writes_nothing(void) {
    const shmemx_tensor_t tensor = create_tensor(HOST_HEAP, INT32, 2, AXES(4, 6), NULL);
    shmemx_tensor_t flags;
    EXPECT_EQUAL(shmemx_tensor_create_signal(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, 3, &flags), 0);
    start_catching();
    refuse_shapes(&tensor);
    refuse_operations(&tensor, &flags);
    destroy_tensor(&flags);
    shmemx_tensor_signal(&flags, 0, 1, SET, job.me, NULL);
    expect_refusal("has been destroyed");
    stop_catching();
    expect_contents(tensor.data, (int32_t[24]){0}, 24 * sizeof(int32_t));
    expect_signals(&tensor, 0, (int64_t[]){0}, 1);
    destroy_tensor(&tensor);
}
