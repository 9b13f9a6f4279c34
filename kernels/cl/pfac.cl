// Parallel Failureless Aho-Corasick: each work-item walks the tries from its own byte, and ends
// at the first byte that has no transition.
//
// The table has 256 transitions for each state, with 0 for none. The state that completes pattern
// i is ROOTS + i, so a match needs no look-up of its own.

#if IN_TEXTURE
#define TABLE_ARGUMENT read_only image2d_t table

constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

uint next_state(TABLE_ARGUMENT, uint state, uint byte)
{
    int2 place = (int2)((int)(state % STATES_PER_ROW * 64 + byte / 4), (int)(state / STATES_PER_ROW));
    uint4 pixel = read_imageui(table, NEAREST, place);
    uint2 pair = (byte & 2) ? pixel.hi : pixel.lo;
    return (byte & 1) ? pair.y : pair.x;
}
#else
#define TABLE_ARGUMENT global const uint *restrict table

uint next_state(TABLE_ARGUMENT, uint state, uint byte)
{
    return table[state * 256 + byte];
}
#endif

FOR_WORKGROUP
kernel void pfac(LISTING_ARGUMENTS, global const uint *restrict pattern_count, TABLE_ARGUMENT)
{
#if IN_LOCAL
    local uint roots[ROOTS * 256];
    for (uint i = get_local_id(0); i < ROOTS * 256; i += get_local_size(0))
        roots[i] = table[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (get_global_id(0) >= last - first)
        return;
    uint start = first + get_global_id(0);
    uint patterns = *pattern_count, limit = 0;
    Listing listing;
    listing.held_count = 0;

    for (uint root = 0; root < ROOTS; root++) {
#if IN_LOCAL
        uint state = roots[root * 256 + input[start]];
#else
        uint state = next_state(table, root, input[start]);
#endif
        if (state != 0 && limit == 0)
            limit = LIMIT(start);
        for (uint end = start + 1; state != 0; end++) {
            if (state - ROOTS < patterns)
                REPORT(listing, state - ROOTS, end);
            state = end < limit ? next_state(table, state, input[end]) : 0;
        }
    }
    FLUSH(listing);
}
