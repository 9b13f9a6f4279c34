// Verifies a position in the compact tables. The structures and the walk are those of the host's
// `CompactTables`.

#define NO_PATTERN 0xFFFFFFFFu

typedef struct {
    uint first_entry;
    uint children;
    uint key_mask;
    ushort key_offset;
    uchar shift;
    uchar entry_count;
} Node;

typedef struct {
    uint head[2];
    uint head_mask[2];
    uint id;
    ushort length;
    ushort nocase;
} Entry;

// Compares what follows the first eight bytes.
bool rest_matches(global const uchar *at, global const uchar *pattern, uint length, bool nocase)
{
    for (uint i = 8; i < length; i++) {
        uint byte = at[i];
        if (nocase && byte - 'A' < 26u)
            byte |= 0x20;
        if (byte != pattern[i])
            return false;
    }
    return true;
}

#define TABLE_ARGUMENTS                                                                        \
    global const uint *restrict singles, global const Node *restrict nodes,                   \
        global const Entry *restrict entries, global const uint *restrict text_starts,        \
        global const uchar *restrict text

// Reports the patterns of the kinds in `flags` that start at `position` and end by `limit`.
#define VERIFY(listing, position, limit, flags)                                                \
    verify(&listing, position, limit, flags, input, min_end, RESULTS, singles, nodes,         \
           entries, text_starts, text)

void verify(Listing *listing, uint position, uint limit, uint flags,
            global const uchar *restrict input, uint min_end, RESULT_PARAMETERS, TABLE_ARGUMENTS)
{
    uint room = limit - position;
    global const uchar *at = input + position;
    uint low = load_word(at), high = load_word(at + 4);

    if (flags & SHORT) {
        for (uint k = 0; k < 2; k++) {
            uint id = singles[(low & 0xFF) * 2 + k];
            if (id != NO_PATTERN)
                REPORT_FROM((*listing), id, position, position + 1);
        }
    }

    // Node 0 is the root for SHORT, and node 1 for LONG.
    for (; flags != 0; flags &= flags - 1) {
        uint index = (flags & SHORT) ? 0 : 1;
        for (;;) {
            Node node = nodes[index];
            for (uint k = 0; k < node.entry_count; k++) {
                global const Entry *entry = entries + node.first_entry + k;
                uint differs = ((low & entry->head_mask[0]) ^ entry->head[0]) |
                               ((high & entry->head_mask[1]) ^ entry->head[1]);
                if (differs != 0)
                    continue;
                uint id = entry->id, size = entry->length;
                if (size <= room && (size <= 8 || rest_matches(at, text + text_starts[id],
                                                               size, entry->nocase)))
                    REPORT_FROM((*listing), id, position, position + size);
            }
            if (node.children == 0 || node.key_offset >= room)
                break;
            uint key = load_word(at + node.key_offset) & node.key_mask;
            uint multiplier = HASH + node.children * HASH_STEP;
            index = node.children + (key * multiplier >> node.shift);
        }
    }
}

