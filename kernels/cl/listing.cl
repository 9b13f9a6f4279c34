// For kernels that list matches.
//
// Such a kernel reports the matches in input[0, length) that start in [first, last), end after
// min_end, and cross no packet's end. Work-item i takes the `granularity` starts from
// first + i * granularity.

#define LISTING_ARGUMENTS                                                                      \
    global const uchar *restrict input, uint length, uint first, uint last, uint min_end,     \
        uint granularity, global const uint *restrict packet_ends, uint packet_count,         \
        uint packet_origin, global uint2 *restrict hits, uint capacity,                       \
        volatile global uint *count

// For a function that reports on behalf of the kernel.
#define RESULT_PARAMETERS global uint2 *restrict hits, uint capacity, volatile global uint *count
#define RESULTS hits, capacity, count

// A work-item holds back this many matches, to share one atomic operation between them.
#define HELD 8

typedef struct {
    uint2 held[HELD];
    uint held_count;
} Listing;

#define OPEN_LISTING(listing, item, start)                                                     \
    Listing listing;                                                                           \
    listing.held_count = 0

// count[0] counts all matches, stored or not, so that the host knows how much room they need.
// count[1] is set before that number can wrap.
void store_held(Listing *listing, global uint2 *hits, uint capacity, volatile global uint *count)
{
    uint n = listing->held_count;
    if (n == 0)
        return;
    listing->held_count = 0;
    uint slot = atomic_add(count, n);
    if (slot >= 0x80000000u)
        atomic_or(count + 1, 1u);
    else if (slot + n <= capacity)
        for (uint i = 0; i < n; i++)
            hits[slot + i] = listing->held[i];
}

#define FLUSH(listing) store_held(&listing, hits, capacity, count)

#define REPORT(listing, id, end)                                                               \
    do {                                                                                       \
        if ((end) > min_end) {                                                                 \
            listing.held[listing.held_count++] = (uint2)(id, end);                             \
            if (listing.held_count == HELD)                                                    \
                FLUSH(listing);                                                                \
        }                                                                                      \
    } while (0)

// For code that also serves slots.cl, which needs a match's start.
#define REPORT_FROM(listing, id, start, end) REPORT(listing, id, end)

