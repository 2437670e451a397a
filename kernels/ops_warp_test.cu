// Runs one primitive of warp.cuh, for tests/ops/warp.rs. Each warp of the block has `count` values
// of `a` and `b`, and writes as many, or one for each lane where the primitive returns a value.
#include "warp.cuh"

extern "C" __global__ void warp_test(int primitive, int count, int stride, const int* a, const int* b, int* out) {
    const int first = threadIdx.x / WARP * stride, lane = lane_id();
    const auto add = [](int a, int b) { return a + b; };
    a += first, b += first, out += first;
    switch (primitive) {
        case 0:
            out[lane] = lane;
            break;
        case 1:
            warp_fill(out, count, 7);
            break;
        case 2:
            warp_iota(out, count, 5);
            break;
        case 3:
            warp_copy(out, count, a);
            break;
        case 4:
            warp_transform(out, count, a, [](int a) { return 3 * a; });
            break;
        case 5:
            warp_transform(out, count, a, b, [](int a, int b) { return a - b; });
            break;
        case 6:
            out[lane] = warp_reduce(a, count, 0, add);
            break;
        case 7:
            out[lane] = warp_reduce(a[lane], add, 8);
            break;
        case 8:
            out[lane] = warp_exchange(int2{a[lane], b[lane]}, 5).y;
            break;
        case 9:
            out[lane] = warp_read(int2{a[lane], b[lane]}, lane - 1).y;
            break;
        case 10:
            out[lane] = block_reduce(a[lane], 0, add);
            break;
    }
}
