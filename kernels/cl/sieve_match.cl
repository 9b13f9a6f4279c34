// Lists the matches in input[origin, length) that start in [first, last), end after min_end and
// cross no packet's end. Their anchors lie before `stop`.
//
// A work-group takes one tile after another, of 32 bytes for each work-item. In a round it queues
// the positions that pass a filter, verifies them with all its work-items, and appends the matches
// to `list` as a block: BLOCK_MARK, a count of words, the tile's offset, and those words. A match
// is `id << end_bits | end`, its end counting from the tile; or two words, if `end_bits` is 0.
// When the queue or the block fills, the tile takes more rounds.

// What a round starts with.
#define NEW_TILE 0
#define REFILL 1
#define RESUME 2

// The counters. There are two sets: a launch uses one, and clears the other for the next launch.
#define LIST_WORDS 0
#define LIST_WRAPPED 1
#define TILES_TAKEN 2

kernel void sieve_match(
    global const uint *restrict input, uint origin, uint length, uint first, uint last, uint stop,
    uint min_end, global const uint *restrict packets, uint has_packets,
    global uint *restrict list, uint capacity, volatile global uint *both_counters, uint parity,
    global const uint4 *restrict all_filters, local uint4 *filters, uint window_bytes,
    uint pair_bytes, global const uint *restrict heads, uint window_shift, uint pair_heads,
    uint pair_mask, global const uint4 *restrict nodes, global const uint4 *restrict pieces,
    uint end_bits)
{
    local ushort queue[QUEUE_LENGTH];
    local uint block[BLOCK_WORDS];
    local uint queued, block_matches, unfinished;
    local uint next_tile, next_round, block_offset, block_length;

    uint item = get_local_id(0), items = get_local_size(0);
    uint tile_bytes = 32 * items, first_tile = first & ~31u;
    volatile global uint *counters = both_counters + COUNTERS * parity;
    if (item == 0) {
        if (get_group_id(0) == 0)
            for (uint i = 0; i < COUNTERS; i++)
                both_counters[COUNTERS * (1 - parity) + i] = 0;
        queued = block_matches = unfinished = 0;
        next_tile = first_tile + atomic_inc(counters + TILES_TAKEN) * tile_bytes;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint tile = next_tile, round = NEW_TILE;
    uint vectors = tile < stop ? (window_bytes + pair_bytes) / 16 : 0;
#pragma unroll 4
    for (uint i = item; i < vectors; i += items)
        filters[i] = all_filters[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    // All that a work-item must keep to go on in the next round.
    ulong passed = 0;
    uint turn = 0, node = 0, position = 0;
    uint2 context = 0;

    while (tile < stop) {
        if (round == NEW_TILE)
            passed = filter_item(input, tile + 32 * item, first, stop, (local const uint *)filters,
                                 window_bytes, pair_bytes);
        if (round != RESUME) {
            turn = item;
            if (passed != 0) {
                uint slot = atomic_add(&queued, (uint)popcount(passed));
                for (; passed != 0 && slot < QUEUE_LENGTH; slot++) {
                    uint bit = 63 - (uint)clz(passed);
                    passed ^= 1ul << bit;
                    queue[slot] = item << 6 | bit;
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        // One node for each turn of the loop, so that a long chain holds up only its own lane.
        uint candidates = min(queued, QUEUE_LENGTH);
        bool stalled = false;
        while (!stalled && (node != 0 || turn < candidates)) {
            if (node == 0) {
                uint entry = queue[turn];
                turn += items;
                position = tile + (entry >> 6) * 32 + (entry & 31);
                context = eight_bytes(input, (int)position - (int)CONTEXT_BEFORE);
                uint window = bytes_from(context.x, context.y, CONTEXT_BEFORE);
                node = heads[entry & 32 ? pair_heads + (window & pair_mask)
                                        : (window | FOLD) * HEAD_HASH >> window_shift];
            }
            if (node != 0) {
                uint4 check = nodes[2 * node], rest = nodes[2 * node + 1];
                uint next = rest.x, id = rest.y;
                if (id == BRANCH) {
                    // Outside the input any byte will do, as no pattern behind the branch fits.
                    uint at = min(position + rest.z, length - 1);
                    uint key = ((global const uchar *)input)[at] | rest.w & 0xFF;
                    next = heads[next + (key >> (rest.w >> 8 & 7) & rest.w >> 16)];
                } else if (piece_matches(check, context)) {
                    uint anchor = rest.z & 0xFFFF, bytes = rest.z >> 16;
                    uint start = position - anchor, end = start + bytes;
                    if (start - first < last - first && end <= length && end > min_end &&
                        (rest.w == 0 ||
                         pattern_matches(input, start, pieces + rest.w, bytes, anchor)) &&
                        (!has_packets || bytes == 1 ||
                         end - origin <= packet_end(packets, start - origin))) {
                        uint slot = atomic_inc(&block_matches) << (end_bits == 0);
                        stalled = slot >= BLOCK_WORDS;
                        if (stalled) {
                            next = node;
                        } else if (end_bits != 0) {
                            block[slot] = id << end_bits | (end - tile);
                        } else {
                            block[slot] = id;
                            block[slot + 1] = end - tile;
                        }
                    }
                }
                node = next;
            }
        }
        if (stalled)
            atomic_inc(&unfinished);
        barrier(CLK_LOCAL_MEM_FENCE);

        if (item == 0) {
            uint words = min(block_matches << (end_bits == 0), BLOCK_WORDS), offset = 0;
            uint then = unfinished ? RESUME : queued > QUEUE_LENGTH ? REFILL : NEW_TILE;
            uint taken = then == NEW_TILE ? atomic_inc(counters + TILES_TAKEN) : 0;
            if (words != 0) {
                // The count goes on past the capacity, to tell the host how much room is needed.
                offset = atomic_add(counters + LIST_WORDS, HEADER_WORDS + words);
                if (offset >= 0x80000000u)
                    atomic_or(counters + LIST_WRAPPED, 1u);
                if (offset >= capacity || HEADER_WORDS + words > capacity - offset)
                    words = 0;
                else
                    vstore3((uint3)(BLOCK_MARK, words, tile), 0, list + offset);
            }
            block_offset = offset + HEADER_WORDS;
            block_length = words;
            next_round = then;
            next_tile = then == NEW_TILE ? first_tile + taken * tile_bytes : tile;
            queued = then == RESUME ? queued : 0;
            block_matches = unfinished = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        for (uint i = item; i < block_length; i += items)
            list[block_offset + i] = block[i];
        tile = next_tile;
        round = next_round;
    }
}
