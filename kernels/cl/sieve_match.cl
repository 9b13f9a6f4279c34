// Lists the matches in input[origin, length) that start in [first, last), end after min_end and
// cross no packet's end. Their anchors lie before `stop`.
//
// A work-group takes one tile after another, of 32 bytes for each work-item. A tile is made of
// stripes of 2^item_bits work-items, `stride` bytes apart. In a round the group queues the
// positions that pass a filter, verifies them with all its work-items, and appends the matches to
// `list` as a block: BLOCK_MARK, a count of words, the tile's offset, and those words. When the
// queue or the block fills, the tile takes more rounds.
//
// A match is `id << id_shift | end`; or two words, if `id_shift` is 0. Its end counts from the
// tile, as if the stripes were `listed_stride` bytes apart.
//
// With `singles_bytes`, a stripe is a run of singles. A tile's first block counts its singles above
// its count of words. If there are any, it goes on in half words: each run's length, then the runs.

// What a round starts with.
#define NEW_TILE 0
#define REFILL 1
#define RESUME 2

// The counters. There are two sets: a launch uses one, and clears the other for the next launch.
#define LIST_WORDS 0
#define LIST_WRAPPED 1
#define TILES_TAKEN 2

FOR_WORKGROUP
kernel void sieve_match(
    global const uint *restrict input, uint origin, uint length, uint first, uint last, uint stop,
    uint min_end, global const uint *restrict packets, uint has_packets,
    global uint *restrict list, uint capacity, volatile global uint *both_counters, uint parity,
    global const uint4 *restrict all_filters, local uint4 *filters, uint window_bytes,
    uint pair_bytes, uint singles_bytes, global const uint *restrict heads, uint window_shift,
    uint pair_heads, uint pair_mask, global const uint4 *restrict nodes,
    global const uint4 *restrict pieces, uint item_bits, uint stride, uint listed_stride,
    uint id_shift)
{
    local ushort queue[QUEUE_LENGTH];
    local uint block[BLOCK_WORDS];
    local uint queued, block_matches, unfinished;
    local uint run_lengths[MAX_RUNS], run_offsets[MAX_RUNS];
    local uint next_tile, next_round, block_offset, block_length;

    uint item = get_local_id(0), items = get_local_size(0);
    uint stripe_bytes = 32 << item_bits, first_tile = first & ~31u, no_tile = first_tile + stride;
    uint own_offset = (item >> item_bits) * stride + (32 * item & stripe_bytes - 1);
    volatile global uint *counters = both_counters + COUNTERS * parity;
    local const ushort *singles = (local const ushort *)filters + (window_bytes + pair_bytes) / 2;
    uint runs = singles_bytes != 0 ? items / RUN_ITEMS : 0, first_single = max(first, min_end);
    if (item < runs)
        run_lengths[item] = 0;
    if (item == 0) {
        if (get_group_id(0) == 0)
            for (uint i = 0; i < COUNTERS; i++)
                both_counters[COUNTERS * (1 - parity) + i] = 0;
        queued = block_matches = unfinished = 0;
        next_tile = first_tile + atomic_inc(counters + TILES_TAKEN) * stripe_bytes;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint tile = next_tile, round = NEW_TILE;
    uint vectors = tile < no_tile ? (window_bytes + pair_bytes + singles_bytes) / 16 : 0;
#pragma unroll 4
    for (uint i = item; i < vectors; i += items)
        filters[i] = all_filters[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    // All that a work-item must keep to go on in the next round.
    ulong passed = 0;
    uint turn = 0, node = 0, position = 0, listed_position = 0;
    uint2 context = 0;

    while (tile < no_tile) {
        if (round == NEW_TILE)
            passed = filter_item(input, tile + own_offset, first, stop,
                                 (local const uint *)filters, window_bytes, pair_bytes);
        uint own_singles = 0, place_in_run = 0;
        if (round == NEW_TILE && runs != 0)
            own_singles = item_singles(input, tile + own_offset, first_single, last, singles, false, 0);
        if (own_singles != 0)
            place_in_run = atomic_add(&run_lengths[item / RUN_ITEMS], own_singles);
        if (round != RESUME) {
            // An entry is a position among the work-items' bytes, and a bit for the pair filter.
            turn = item;
            if (passed != 0) {
                uint slot = atomic_add(&queued, (uint)popcount(passed));
                for (; passed != 0 && slot < QUEUE_LENGTH; slot++) {
                    uint bit = 63 - (uint)clz(passed);
                    passed ^= 1ul << bit;
                    queue[slot] = item << 6 | bit << 1 & 62 | bit >> 5;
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
                uint stripe = entry >> 6 >> item_bits, within = entry >> 1 & stripe_bytes - 1;
                position = tile + stripe * stride + within;
                listed_position = stripe * listed_stride + within;
                context = eight_bytes(input, (int)position - (int)CONTEXT_BEFORE);
                uint window = bytes_from(context.x, context.y, CONTEXT_BEFORE);
                node = heads[entry & 1 ? pair_heads + (window & pair_mask)
                                       : (window | FOLD) * HEAD_HASH >> window_shift];
            }
            if (node != 0) {
                uint4 check = nodes[2 * node], rest = nodes[2 * node + 1];
                uint next = rest.x, id = rest.y;
                bool passes = piece_matches(check, context);
                if (passes && id == BRANCH) {
                    // Outside the input any byte will do, as no pattern behind the branch fits.
                    uint at = min(position + rest.z, length - 1);
                    uint key = ((global const uchar *)input)[at] | rest.w & 0xFF;
                    next = heads[next + (key >> (rest.w >> 8 & 7) & rest.w >> 16)];
                } else if (passes) {
                    uint anchor = rest.z & 0xFFFF, bytes = rest.z >> 16;
                    uint start = position - anchor, end = start + bytes;
                    if (start - first < last - first && end <= length && end > min_end &&
                        (rest.w == 0 ||
                         pattern_matches(input, start, pieces + rest.w, bytes, anchor)) &&
                        (!has_packets || bytes == 1 ||
                         end - origin <= packet_end(packets, start - origin))) {
                        uint slot = atomic_inc(&block_matches) << (id_shift == 0);
                        uint listed_end = listed_position + bytes - anchor;
                        stalled = slot >= BLOCK_WORDS;
                        if (stalled) {
                            next = node;
                        } else if (id_shift != 0) {
                            block[slot] = id << id_shift | listed_end;
                        } else {
                            block[slot] = id;
                            block[slot + 1] = listed_end;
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
            uint words = min(block_matches << (id_shift == 0), BLOCK_WORDS), offset = 0;
            uint then = unfinished ? RESUME : queued > QUEUE_LENGTH ? REFILL : NEW_TILE;
            uint taken = then == NEW_TILE ? atomic_inc(counters + TILES_TAKEN) : 0;
            uint all_singles = 0;
            for (uint run = 0; run < runs; run++)
                all_singles += run_lengths[run];
            uint all_words = words + (all_singles != 0 ? (runs + all_singles + 1) / 2 : 0);
            if (all_words != 0) {
                // The count goes on past the capacity, to tell the host how much room is needed.
                offset = atomic_add(counters + LIST_WORDS, HEADER_WORDS + all_words);
                if (offset >= 0x80000000u)
                    atomic_or(counters + LIST_WRAPPED, 1u);
                if (offset >= capacity || HEADER_WORDS + all_words > capacity - offset)
                    all_words = 0;
                else
                    vstore3((uint3)(BLOCK_MARK, all_singles << WORDS_BITS | words, tile), 0,
                            list + offset);
            }
            // A block with no room has no offset.
            block_offset = all_words != 0 ? offset + HEADER_WORDS : 0;
            block_length = all_words != 0 ? words : 0;
            for (uint run = 0, halves = runs; run < runs && all_singles != 0; run++) {
                if (all_words != 0)
                    ((global ushort *)(list + block_offset + words))[run] = run_lengths[run];
                run_offsets[run] = halves;
                halves += run_lengths[run];
                run_lengths[run] = 0;
            }
            next_round = then;
            next_tile = then == NEW_TILE ? first_tile + taken * stripe_bytes : tile;
            queued = then == RESUME ? queued : 0;
            block_matches = unfinished = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        for (uint i = item; i < block_length; i += items)
            list[block_offset + i] = block[i];
        if (own_singles != 0 && block_offset != 0) {
            global ushort *halves = (global ushort *)(list + block_offset + block_length);
            item_singles(input, tile + own_offset, first_single, last, singles, true,
                         halves + run_offsets[item / RUN_ITEMS] + place_in_run);
        }
        tile = next_tile;
        round = next_round;
    }
}
