// Walks a DFA over each packet with one work-item, and lists the matching states that it enters.
// The work-groups take the packets once for each DFA.

#if ENTRY_BYTES == 2
typedef ushort Entry;
#else
typedef uint Entry;
#endif

#if IN_TEXTURE
#define TABLES read_only image1d_buffer_t tables
#define ENTRY(index) read_imageui(tables, (int)(dfa.x + (index))).x
#elif IN_TEXTURE_2D
constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
#define TABLES read_only image2d_t tables
#define PIXEL(index) (int2)((int)((index) % ROW_ENTRIES), (int)((index) / ROW_ENTRIES))
#define ENTRY(index) read_imageui(tables, NEAREST, PIXEL(dfa.x + (index))).x
#elif IN_CONSTANT
#define TABLES constant Entry *tables
#define ENTRY(index) tables[dfa.x + (index)]
#elif IN_LOCAL
#define TABLES global const Entry *restrict tables, local Entry *copy
#define ENTRY(index) copy[index]
#else
#define TABLES global const Entry *restrict tables
#define ENTRY(index) tables[dfa.x + (index)]
#endif

// READ gives the FETCH bytes at a multiple of FETCH, as up to four words.
#if PACKETS_IN_TEXTURE
#define INPUT read_only image1d_buffer_t input
#define READ(at) read_imageui(input, (int)((at) / FETCH))
#elif FETCH == 16
#define INPUT global const uint4 *restrict input
#define READ(at) input[(at) / 16]
#elif FETCH == 4
#define INPUT global const uint *restrict input
#define READ(at) (uint4)(input[(at) / 4])
#else
#define INPUT global const uchar *restrict input
#define READ(at) (uint4)(input[at])
#endif

// packets[i + 1] is where packet i starts in `input`, and where it ends in the batch's own bytes.
// dfas[d] is a DFA's first entry, its columns, its first matching state, and the number that its
// state 0 has among all states; one more marks the end.
//
// A piece of a stream first walks the `lead` bytes before it, from seeds[d], to guess its state.
// If `keep_states` is set, the states before and after each packet go to `states`.
FOR_WORKGROUP
kernel void dfa_match(INPUT, global const uint2 *restrict packets, uint first, uint last,
                      uint lead, global const uint *restrict seeds, uint keep_states,
                      global uint2 *restrict states, global uint2 *restrict hits, uint capacity,
                      volatile global uint *count, global const uint4 *restrict dfas,
                      global const uint *restrict all_classes, TABLES)
{
    uint items = get_local_size(0), groups = (last - first + items - 1) / items;
    uint number = get_group_id(0) / groups;
    uint packet = first + get_group_id(0) % groups * items + get_local_id(0);
    uint4 dfa = dfas[number];

    local uint class_words[64];
    for (uint i = get_local_id(0); i < 64; i += items)
        class_words[i] = all_classes[64 * number + i];
#if IN_LOCAL
    for (uint i = get_local_id(0); i < dfas[number + 1].x - dfa.x; i += items)
        copy[i] = tables[dfa.x + i];
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    if (packet >= last)
        return;

    local const uchar *classes = (local const uchar *)class_words;
    uint2 place = packets[packet + 1];
    uint origin = packets[packet].y, start = place.x, stop = start + (place.y - origin);
    uint state = seeds[number], guess = state;
    const uint min_end = 0;
    Listing listing;
    listing.held_count = 0;

    for (uint leading = 2; leading-- > 0;) {
        uint from = leading ? start - min(lead, start) : start, to = leading ? start : stop;
        uint first_match = leading ? ~0u : dfa.z;
        guess = state;
        for (uint at = from < to ? from / FETCH * FETCH : to; at < to; at += FETCH) {
            uint4 fetched = READ(at);
            uint words[4] = {fetched.x, fetched.y, fetched.z, fetched.w};
#pragma unroll
            for (uint i = 0; i < FETCH; i++) {
                if (at + i - from < to - from) {
                    state = ENTRY(state * dfa.y + classes[words[i / 4] >> 8 * (i % 4) & 0xFF]);
                    if (state >= first_match)
                        REPORT(listing, dfa.w + state, origin + (at + i - start) + 1);
                }
            }
        }
    }
    FLUSH(listing);
    if (keep_states)
        states[number * (last - first) + packet - first] = (uint2)(guess, state);
}
