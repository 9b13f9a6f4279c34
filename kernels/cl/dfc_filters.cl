// The three direct filters, one after another in `filter_words`.

#ifndef __ENDIAN_LITTLE__
#error "the tables are little-endian"
#endif

// A pattern of 1 to 3 bytes may start here.
#define SHORT 1u
// A longer pattern may start here.
#define LONG 2u

// The positions that the vectorized kernel filters before it goes on to the scalar work.
#define TILE 64u

#if IN_TEXTURE
#define FILTER_ARGUMENTS global const uint *restrict filter_words, read_only image2d_t image
#define FILTER_PARAMETERS global const uchar *filters, read_only image2d_t image
#define FILTERS filters, image
#elif IN_LOCAL
#define FILTER_ARGUMENTS global const uint *restrict filter_words
#define FILTER_PARAMETERS local const uchar *filters
#define FILTERS filters
#else
#define FILTER_ARGUMENTS global const uint *restrict filter_words
#define FILTER_PARAMETERS global const uchar *filters
#define FILTERS filters
#endif

// Every work-item must reach this, even one with no input, because of the barrier.
#if IN_LOCAL
#define OPEN_FILTERS                                                                           \
    local uint local_words[3 * FILTER_BYTES / 4];                                              \
    for (uint i = get_local_id(0); i < 3 * FILTER_BYTES / 4; i += get_local_size(0))           \
        local_words[i] = filter_words[i];                                                      \
    barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    local const uchar *filters = (local const uchar *)local_words
#else
#define OPEN_FILTERS global const uchar *filters = (global const uchar *)filter_words
#endif

#if IN_TEXTURE
constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
#endif

// A byte of filter 1 (row 0) or filter 2 (row 1).
uchar filter_byte(FILTER_PARAMETERS, uint row, uint index)
{
#if IN_TEXTURE
    uint4 pixel = read_imageui(image, NEAREST, (int2)((int)(index / 16), (int)row));
    uint2 pair = (index & 8) ? pixel.hi : pixel.lo;
    uint word = (index & 4) ? pair.y : pair.x;
    return (uchar)(word >> (index % 4 * 8));
#else
    return filters[row * FILTER_BYTES + index];
#endif
}

uint load_word(global const uchar *bytes)
{
    return as_uint(vload4(0, bytes));
}

// Takes LONG out of `flags` unless filter 3 knows the four bytes at `at`, in either case.
uint third_filter(FILTER_PARAMETERS, global const uchar *at, uint flags)
{
    if (flags & LONG) {
        uint bit = ((load_word(at) | 0x20202020u) * HASH) >> 16;
        if (!(filters[2 * FILTER_BYTES + bit / 8] >> (bit % 8) & 1))
            flags &= ~LONG;
    }
    return flags;
}

#if VECTORIZED

// Listing 4.1 of the thesis: filters 1 and 2 on `positions` positions, eight at a time.
void filter_tile(FILTER_PARAMETERS, global const uchar *at, uint positions, uchar *flags)
{
    const uchar16 neighbours = (uchar16)(0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8);
    const uchar8 lanes = (uchar8)(0, 1, 2, 3, 4, 5, 6, 7);
    for (uint done = 0; done < positions; done += 8) {
        ushort8 pairs = as_ushort8(shuffle(vload16(0, at + done), neighbours));
        uchar8 masks = (uchar8)(1) << convert_uchar8(pairs & (ushort8)(7));
        // Spare lanes belong to the next work-item, or lie past the input.
        masks &= as_uchar8(lanes < (uchar8)((uchar)(positions - done)));

        // OpenCL has no gather.
        ushort indices[8];
        uchar first[8], second[8];
        vstore8(pairs >> (ushort8)(3), 0, indices);
        for (uint lane = 0; lane < 8; lane++) {
            first[lane] = filter_byte(FILTERS, 0, indices[lane]);
            second[lane] = filter_byte(FILTERS, 1, indices[lane]);
        }

        uchar8 in_first = min(vload8(0, first) & masks, (uchar8)(1));
        uchar8 in_second = min(vload8(0, second) & masks, (uchar8)(1));
        vstore8(in_first | in_second << (uchar8)(1), 0, flags + done);
    }
}

#define BEGIN_TILE(at, positions)                                                              \
    uchar tile_flags[TILE];                                                                    \
    filter_tile(FILTERS, at, positions, tile_flags)
#define FLAGS(at, i) third_filter(FILTERS, (at) + (i), tile_flags[i])

#else

uint first_filters(FILTER_PARAMETERS, global const uchar *at)
{
    uint pair = at[0] | (uint)at[1] << 8;
    uint in_first = filter_byte(FILTERS, 0, pair / 8) >> (pair % 8) & 1;
    uint in_second = filter_byte(FILTERS, 1, pair / 8) >> (pair % 8) & 1;
    return in_first | in_second << 1;
}

#define BEGIN_TILE(at, positions)
#define FLAGS(at, i) third_filter(FILTERS, (at) + (i), first_filters(FILTERS, (at) + (i)))

#endif

