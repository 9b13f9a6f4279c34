// The filters of sieve-gpu. Bit 0 of a filter's word is its top bit, so that a left shift brings
// any bit to where one more shift can append it to a result.

// The four bytes from byte `skip`, 0 to 3, of `low`.
uint bytes_from(uint low, uint high, uint skip)
{
    return (uint)(upsample(high, low) >> (8 * skip));
}

// Shifts the top bit of `verdict` into `bits`. Oclgrind cannot run what compilers make of the usual
// way to write this.
uint append(uint bits, uint verdict)
{
    return (uint)(upsample(bits, verdict) >> 31);
}

uint word_at(local const uint *filter, uint byte_offset)
{
    return *(local const uint *)((local const uchar *)filter + byte_offset);
}

// Two bits of one word must be set. They need no hashing: the folded window's first and last
// bytes choose them.
uint window_passes(local const uint *filter, uint offset_mask, uint window, uint last_byte)
{
    uint word = word_at(filter, mul_hi(window, FILTER_HASH) & offset_mask);
    return word << (window & 31) & word << (last_byte & 31);
}

uint pair_passes(local const uint *filter, uint window)
{
    return word_at(filter, window >> 3 & 0x1FFC) << (window & 31);
}

// Filters the 32 positions from `at`, a multiple of 32, keeping those in [first, stop).
// Bit i of the result says that position i passed the window filter; bit 32 + i, the pair filter.
ulong filter_item(global const uint *input, uint at, uint first, uint stop,
                  local const uint *filters, uint window_bytes, uint pair_bytes)
{
    if (at >= stop)
        return 0;
    global const uint4 *vectors = (global const uint4 *)input + at / 16;
    uint4 a = vectors[0], b = vectors[1];
    uint text[9] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, input[at / 4 + 8]};

    uint windows = 0, pairs = 0, folded[35];
#pragma unroll
    for (int i = 0; i < 35; i++)
        folded[i] = bytes_from(text[i / 4] | FOLD, text[min(i / 4 + 1, 8)] | FOLD, i % 4);
#pragma unroll
    for (int i = 31; i >= 0; i--)
        windows = append(windows, window_passes(filters, window_bytes - 4, folded[i], folded[i + 3]));
    if (pair_bytes != 0) {
#pragma unroll
        for (int i = 31; i >= 0; i--) {
            uint window = bytes_from(text[i / 4], text[i / 4 + 1], i % 4);
            pairs = append(pairs, pair_passes(filters + window_bytes / 4, window));
        }
    }

    uint wanted = ~0u;
    if (at < first)
        wanted <<= first - at;
    if (stop - at < 32)
        wanted &= (1u << (stop - at)) - 1;
    return upsample(pairs & wanted, windows & wanted);
}

