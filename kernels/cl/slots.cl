// In place of listing.cl: each work-item has a slot of its own for its matches, as in sections
// 4.2.2 and 4.3.2 of the thesis, and so needs no atomic operation.
//
// A slot is a count of words, and room for `capacity` of them. A word tells the next match, given
// the position of the one before, or at first the work-item's start:
//
//     id                     pattern `id` starts at that position
//     patterns + id          it starts one position on
//     2 * patterns + n       no match: go n positions on
//
// The third kind passes over an empty position, so two matches at each position always fit in two
// words for each. A count above `capacity` says that the slot was too small.

#if WIDE_WORDS
typedef uint SlotWord;
#else
typedef ushort SlotWord;
#endif

#define RESULT_PARAMETERS global SlotWord *restrict slots, uint capacity, uint patterns
#define RESULTS slots, capacity, patterns

#define LISTING_ARGUMENTS                                                                      \
    global const uchar *restrict input, uint length, uint first, uint last, uint min_end,     \
        uint granularity, global const uint *restrict packet_ends, uint packet_count,         \
        uint packet_origin, RESULT_PARAMETERS

typedef struct {
    // The index of the slot's count among all words.
    uint slot;
    uint words;
    uint position;
} Listing;

#define OPEN_LISTING(listing, item, start) Listing listing = {(item) * (capacity + 1), 0, start}

void append_word(Listing *listing, uint word, global SlotWord *slots, uint capacity)
{
    listing->words = min(listing->words, capacity) + 1;
    if (listing->words <= capacity)
        slots[listing->slot + listing->words] = (SlotWord)word;
}

void append_match(Listing *listing, uint id, uint start, RESULT_PARAMETERS)
{
    uint distance = start - listing->position;
    listing->position = start;
    if (distance > 1)
        append_word(listing, 2 * patterns + distance, slots, capacity);
    append_word(listing, distance == 1 ? patterns + id : id, slots, capacity);
}

#define REPORT_FROM(listing, id, start, end)                                                   \
    do {                                                                                       \
        if ((end) > min_end)                                                                   \
            append_match(&listing, id, start, RESULTS);                                        \
    } while (0)

#define FLUSH(listing) slots[listing.slot] = (SlotWord)listing.words

