// One element over 64 bytes, as in the host's nfa/word.rs. Bit n of a word stands for byte n.

// A node's inputs are edges[inputs, resets), and a counter's resets go on up to `edges_end`.
// The nodes from a cycle's first up to `cycle_end` feed one another.
typedef struct {
    uint flags, class_or_target, inputs, resets, edges_end, report, cycle_end, unused;
} Node;

// What all nodes share. `high` has a word for each node and work-item, the work-items adjacent.
typedef struct {
    global const uchar *bytes;
    uint len;
    ulong firsts, lasts;
    global const uint *edges;
    global const ulong *classes;
    global ulong *high;
    uint items;
} Word;

// The bits of a state's memory. A counter's is its count.
#define WAS_ENABLED 1u
#define WAS_HIGH 2u

ulong valid(Word word)
{
    return ~0ul >> (64 - word.len);
}

ulong any_high(Word word, uint from, uint to)
{
    ulong high = 0;
    for (uint edge = from; edge < to; edge++)
        high |= word.high[(size_t)word.edges[edge] * word.items];
    return high;
}

// Those of the `wanted` bytes that are in a state's class.
ulong matching(Node node, Word word, ulong wanted)
{
    global const ulong *set = word.classes + 4 * node.class_or_target;
    ulong matches = 0;
    while (wanted != 0) {
        uint n = 63 - (uint)clz(wanted), byte = word.bytes[n];
        wanted ^= 1ul << n;
        matches |= (set[byte / 64] >> byte % 64 & 1) << n;
    }
    return matches;
}

ulong allowed(Node node, Word word)
{
    return node.flags & ONLY_AT_END ? word.lasts : valid(word);
}

// The bytes on which a state stays high if it was high on the one before.
ulong runs(Node node, Word word)
{
    ulong open = allowed(node, word) & ~word.firsts;
    return node.flags & LATCHES ? open : node.flags & LOOPS ? matching(node, word, open) : 0;
}

ulong state(Node node, Word word, ulong run, uint *memory)
{
    ulong inputs = any_high(word, node.inputs, node.resets);
    ulong enabled = (inputs << 1 | (*memory & WAS_ENABLED)) & ~word.firsts;
    enabled |= node.flags & ANYWHERE ? ~0ul : node.flags & AT_START ? word.firsts : 0;
    ulong seeds = matching(node, word, enabled & allowed(node, word)), either = seeds | run;
    ulong high = seeds | (either & ((either + seeds + *memory / WAS_HIGH) ^ either ^ seeds));
    uint top = word.len - 1;
    *memory = (uint)(inputs >> top & 1) * WAS_ENABLED + (uint)(high >> top & 1) * WAS_HIGH;
    return high;
}

ulong counter(Node node, Word word, uint *count)
{
    ulong counts = any_high(word, node.inputs, node.resets);
    ulong resets = any_high(word, node.resets, node.edges_end);
    uint target = node.class_or_target;
    ulong high = node.flags & LATCHES && *count == target ? ~0ul : 0;
    for (ulong events = counts | resets | word.firsts; events != 0; events &= events - 1) {
        ulong bit = events & -events;
        if ((resets | word.firsts) & bit) {
            *count = 0;
            high &= bit - 1;
        }
        if (counts & ~resets & bit && *count < target && ++*count == target) {
            high |= node.flags & LATCHES ? -bit : bit;
            *count = node.flags & ROLLS ? 0 : target;
        }
    }
    return high & valid(word);
}

ulong gate(Node node, Word word)
{
    ulong high = any_high(word, node.inputs, node.resets);
    for (uint edge = node.inputs; node.flags & AND_GATE && edge < node.resets; edge++)
        high &= any_high(word, edge, edge + 1);
    return (node.flags & NOR_GATE ? ~high : high) & allowed(node, word);
}

