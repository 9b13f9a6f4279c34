// A work-group takes one connected part of an automaton through the input, 64 bytes for each
// work-item at a time, node after node. Counters and cycles are left to its first work-item.
//
// marks[w] says which bytes of word w start a text, and which end one. `memories` has two halves
// of `node_count`: the kernel starts from half `parity` and leaves it alone, so it can run again.

#define WORD_AT(item)                                                                          \
    {input + 64 * (first_word + (item)), min(length - 64 * (first_word + (item)), 64u),       \
     marks[2 * (first_word + (item))], marks[2 * (first_word + (item)) + 1],                  \
     edges, classes, high + (item), items}

// Each round over a cycle gets at least one more byte right. A last one keeps the memories.
void settle(global const Node *nodes, uint from, uint to, Word word, global uint *memories)
{
    for (uint n = from; n < to; n++)
        word.high[(size_t)n * word.items] = 0;
    for (bool changed = to - from > 1, last = false; !last;) {
        last = !changed;
        changed = false;
        for (uint n = from; n < to; n++) {
            Node node = nodes[n];
            uint memory = memories[n];
            ulong now = node.flags & STATE     ? state(node, word, runs(node, word), &memory)
                        : node.flags & COUNTER ? counter(node, word, &memory)
                                               : gate(node, word);
            changed |= word.high[(size_t)n * word.items] != now;
            word.high[(size_t)n * word.items] = now;
            if (last)
                memories[n] = memory;
        }
    }
}

FOR_WORKGROUP
kernel void nfa_match(global const uchar *input, uint length, global const ulong *marks,
                      global uint *both_memories, uint node_count, uint parity, global ulong *high,
                      global uint2 *hits, uint capacity, volatile global uint *count,
                      global const uint *parts, global const Node *nodes, global const uint *edges,
                      global const ulong *classes, local uint *carries)
{
    uint item = get_local_id(0), items = get_local_size(0);
    uint from = parts[get_group_id(0)], to = parts[get_group_id(0) + 1];
    global uint *memories = both_memories + (1 - parity) * node_count;
    for (uint n = from + item; n < to; n += items)
        memories[n] = both_memories[parity * node_count + n];
    barrier(CLK_GLOBAL_MEM_FENCE);

    const uint min_end = 0;
    Listing listing;
    listing.held_count = 0;
    for (uint first_word = 0; 64 * first_word < length; first_word += items) {
        uint words = min(items, (length - 64 * first_word + 63) / 64);
        for (uint n = from; n < to; n = nodes[n].cycle_end) {
            Node node = nodes[n];
            bool in_turn = node.flags & COUNTER || node.cycle_end - n > 1;
            ulong run = 0;
            uint memory = 0;
            if (in_turn) {
                for (uint other = 0; item == 0 && other < words; other++) {
                    Word word = WORD_AT(other);
                    settle(nodes, n, node.cycle_end, word, memories);
                }
            } else if (item < words) {
                Word word = WORD_AT(item), before = word;
                if (node.flags & STATE) {
                    before.high -= item != 0;
                    memory = item == 0 ? memories[n] : (uint)(any_high(before, node.inputs, node.resets) >> 63);
                    run = runs(node, word);
                    word.high[(size_t)n * items] = state(node, word, run, &memory);
                    // Whether the state is high at the word's end, or else is if it was at its start.
                    carries[item] = memory & WAS_HIGH ? 1 : run == ~0ul ? 2 : 0;
                } else {
                    word.high[(size_t)n * items] = gate(node, word);
                }
            }
            barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);

            if (item < words) {
                global ulong *own = high + item;
                uint earlier = run & 1 ? item : 0;
                while (earlier > 0 && carries[earlier - 1] == 2)
                    earlier--;
                if (earlier > 0 && carries[earlier - 1] == 1)
                    own[(size_t)n * items] |= run & ~(run + 1);
                if (item == words - 1 && !in_turn && node.flags & STATE) {
                    uint last_bit = min(length - 64 * (first_word + item), 64u) - 1;
                    memories[n] = memory | (uint)(own[(size_t)n * items] >> last_bit & 1) * WAS_HIGH;
                }
                for (uint member = n; member < node.cycle_end; member++) {
                    ulong left = nodes[member].flags & REPORTS ? own[(size_t)member * items] : 0;
                    while (left != 0) {
                        uint bit = 63 - (uint)clz(left);
                        left ^= 1ul << bit;
                        REPORT(listing, nodes[member].report, 64 * (first_word + item) + bit + 1);
                    }
                }
            }
            barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
        }
    }
    FLUSH(listing);
}
