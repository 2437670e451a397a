// Rectangles that are copied or filled. Here a view is the rectangle, its width counts bytes, and
// nothing beyond it is touched. Warps start on cache lines of the output, since parts of a line cost more.
#include "ops_common.cuh"

namespace ops {
using Byte = unsigned char;

// Where this thread's `unit` bytes begin in row y. It may be outside the row.
__forceinline__ int own_offset(const View& out, int y, int unit) {
    return unit * thread_column() - size_t(row(out, y)) % LINE;
}

// Sixteen bytes that begin `skip` bytes into five words.
struct Unaligned {
    unsigned words[5], skip;
};

// Writes this thread's bytes of row y, as far as they lie in the row.
__forceinline__ void write_bytes(const View& out, int y, const Unaligned& bytes) {
    const int offset = own_offset(out, y, 16);
    unsigned words[4];
#pragma unroll
    for (int i = 0; i < 4; i++) words[i] = __funnelshift_r(bytes.words[i], bytes.words[i + 1], 8 * bytes.skip);
    Byte* to = row<Byte>(out, y) + offset;
    if (offset >= 0 && offset + 16 <= out.width) {
        *reinterpret_cast<uint4*>(to) = {words[0], words[1], words[2], words[3]};
    } else if (offset > -16 && offset < out.width) {
#pragma unroll
        for (int i = 0; i < 16; i++) {
            if (unsigned(offset + i) < out.width) to[i] = words[i / 4] >> 8 * (i % 4);
        }
    }
}

KERNEL copy(View in, View out) {
    const auto read = [&](int y) {
        const int offset = own_offset(out, y, 16);
        const Byte* from = row<Byte>(in, y) + offset;
        Unaligned bytes{{}, unsigned(size_t(from) % 4)};
        const int first = offset - bytes.skip;
        if (first >= 0 && first + (bytes.skip ? 20 : 16) <= in.width) {
#pragma unroll
            for (int i = 0; i < 5; i++)
                bytes.words[i] = reinterpret_cast<const unsigned*>(from - bytes.skip)[bytes.skip ? i : i % 4];
        } else if (offset > -16 && offset < in.width) {
            bytes.skip = 0;
#pragma unroll
            for (int i = 0; i < 16; i++)
                bytes.words[i / 4] |= unsigned(row<Byte>(in, y)[limit(offset + i, in.width)]) << 8 * (i % 4);
        }
        return bytes;
    };
    for_rows<QUAD_ROWS>(out.height, read, [&](int y, const Unaligned& bytes) { write_bytes(out, y, bytes); });
}

KERNEL fill(View out, Pattern job) {
    const auto repeat = [&](int y) {
        // Whole patterns are added, to keep the offset positive.
        const unsigned offset = own_offset(out, y, 16) + LINE * sizeof(Pattern), phase = offset / 4 % 3;
        const auto word = [&](int i) {
            return phase == 0 ? job.words[i % 3] : phase == 1 ? job.words[(i + 1) % 3] : job.words[(i + 2) % 3];
        };
        return Unaligned{{word(0), word(1), word(2), word(3), word(4)}, offset % 4};
    };
    for_rows<QUAD_ROWS>(out.height, repeat, [&](int y, const Unaligned& bytes) { write_bytes(out, y, bytes); });
}

template <int CHANNELS>
__forceinline__ void overlay(const View& in, const View& out) {
    const int x = own_offset(out, 0, 4) / 4, channel = x % CHANNELS;
    if (x < 0 || 4 * x >= out.width) return;
    // Every sample is written back, since part of a sector costs more than all of it.
    const auto read = [&](int y) {
        const float* over = row(in, y) + x - channel;
        return float4{over[0], over[CHANNELS / 2], over[CHANNELS - 1], row(out, y)[x]};
    };
    for_rows<SAMPLE_ROWS>(out.height, read, [&](int y, float4 v) {
        row(out, y)[x] = (CHANNELS == 1 ? v.x : v.x + v.y + v.z) > 0 ? element(v, channel) : v.w;
    });
}

KERNEL overlay_gray(View in, View out) { overlay<1>(in, out); }
KERNEL overlay_rgb(View in, View out) { overlay<3>(in, out); }
}  // namespace ops
